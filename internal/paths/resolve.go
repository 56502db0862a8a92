package paths

import "path/filepath"

// Resolve is the reverse of Relative.
func Resolve(workspace, name string) string {
	if filepath.IsAbs(name) {
		return Canonical(name)
	}
	return filepath.Join(workspace, name)
}
