package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// ExpandHome replaces a leading ~ with this user's home folder, whose links are resolved.
func ExpandHome(path string) string {
	if !paths.InHome(path) {
		return path
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(resolved(home), path[1:])
}

// resolved returns path with the links resolved in as much of it as exists.
func resolved(path string) string {
	// Most that are asked about are missing, which one call shows. EvalSymlinks makes one for each name.
	if top := filepath.Dir(path) == path; top || hostfs.Present(path) {
		if target, err := filepath.EvalSymlinks(path); err == nil || top {
			return target
		}
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// maxNoteBytes is for the small files in which other programs note their settings.
const maxNoteBytes = 4 << 20

// smallFile returns a file's text, or "". It does not wait for a pipe.
func smallFile(path string) string {
	content, _ := hostfs.FS{}.ReadFile(context.Background(), path, maxNoteBytes)
	return strings.TrimSpace(string(content))
}

func withinAny(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return paths.Within(root, path) })
}
