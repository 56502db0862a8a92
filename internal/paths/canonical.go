package paths

import (
	"path/filepath"
	"strings"
)

// Canonical cleans a path and puts its drive letter in upper case, as Windows
// reports it. File URIs carry it in lower case.
func Canonical(path string) string {
	path = filepath.Clean(path)
	if volume := filepath.VolumeName(path); len(volume) == len("c:") {
		return strings.ToUpper(volume) + path[len(volume):]
	}
	return path
}
