// Package paths compares and shortens this host's absolute paths. It looks at
// names alone, so callers resolve symbolic links first. Case is ignored on
// Windows.
package paths

import (
	"path/filepath"
	"strings"
)

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	_, ok := below(dir, path)
	return ok
}

// Relative returns path as results show it: with forward slashes, and relative
// to workspace unless it lies outside.
func Relative(workspace, path string) string {
	if relative, ok := below(workspace, path); ok {
		path = relative
	}
	return filepath.ToSlash(path)
}

func below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path) // folds case on Windows
	first, _, _ := strings.Cut(relative, string(filepath.Separator))
	return relative, err == nil && first != ".."
}
