package rig

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// Files holds contents by slash-separated path.
type Files map[string]string

// Write saves the files below dir, making folders as needed.
func (f Files) Write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Snapshot reads every file below dir.
func Snapshot(dir string) (Files, error) {
	files := Files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	})
	return files, err
}

// GoModule copies a published module, given as path@version, into dir, and
// fetches what it needs to build.
func (r *Rig) GoModule(module, dir string) error {
	run := func(in string, args ...string) ([]byte, error) {
		command := exec.Command("go", args...)
		command.Dir, command.Env = in, r.Online
		out, err := command.Output()
		if err != nil {
			return nil, fmt.Errorf("go %v: %w\n%s", args, err, out)
		}
		return out, nil
	}
	out, err := run(r.Dir, "mod", "download", "-json", module)
	if err != nil {
		return err
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return err
	}
	if err := os.CopyFS(dir, os.DirFS(downloaded.Dir)); err != nil {
		return err
	}
	_, err = run(dir, "list", "-deps", "-test", "./...")
	return err
}
