package paths

import (
	"path/filepath"
	"strings"
)

// IsInstalled reports whether path belongs to a package that npm or pip installed.
func IsInstalled(path string) bool {
	path = filepath.ToSlash(path)
	return strings.Contains(path, "/node_modules/") || strings.Contains(path, "/site-packages/")
}
