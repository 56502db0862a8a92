package paths

import (
	"path/filepath"
	"testing"
)

func TestOnlyWhatLiesBelowIsWithinAndRelative(t *testing.T) {
	root := t.TempDir()
	workspace := filepath.Join(root, "app")
	for path, relative := range map[string]string{
		"app": ".", "app/a b/é.go": "a b/é.go", "app/..x": "..x", "app/x/../y": "y",
		"app2/x": "", "app/../x": "", ".": "",
	} {
		path = filepath.Join(root, path)
		if got := Within(workspace, path); got != (relative != "") {
			t.Errorf("Within(%s) = %v", path, got)
		}
		if relative == "" {
			relative = filepath.ToSlash(path)
		}
		if got := Relative(workspace, path); got != relative {
			t.Errorf("Relative(%s) = %s, want %s", path, got, relative)
		}
	}
}
