package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

const maxFileBytes = 1 << 20

// Load reads explicitPath, else $TOOLKEEPER_CONFIG, else toolkeeper/config.yaml
// in the user's config folder. Only the last of these may be missing.
func Load(explicitPath string) (*Config, error) {
	path, optional := Locate(explicitPath)
	if path == "" {
		return Default(), nil // a user with no home has no file
	}
	config, err := loadFile(path)
	if optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return defaultUnlessMeant(path)
	}
	return config, err
}

// defaultUnlessMeant refuses to go on without settings that the user has written, which may close something.
func defaultUnlessMeant(missing string) (*Config, error) {
	if target, err := os.Readlink(missing); err == nil {
		return nil, mistake{file: missing, problem: fmt.Sprintf("a link to %s, which is missing; mend or remove it", target)}
	}
	for _, extension := range []string{".yml", ".json", ".yaml.txt"} {
		other := strings.TrimSuffix(missing, ".yaml") + extension
		if _, err := os.Stat(other); err == nil {
			return nil, mistake{file: other, problem: "not read under this name; rename it to config.yaml, or give it with --config"}
		}
	}
	return Default(), nil
}

// Locate returns the file that Load would read, or "", and whether it may be missing.
func Locate(explicitPath string) (path string, optional bool) {
	if path := cmp.Or(explicitPath, os.Getenv("TOOLKEEPER_CONFIG")); path != "" {
		return paths.ExpandHome(path), false
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", true
	}
	return filepath.Join(dir, "toolkeeper", "config.yaml"), true
}

func loadFile(path string) (*Config, error) {
	// Without the flag, a pipe that nobody writes to would block for ever. One from the shell's <(…) works.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if info, err := file.Stat(); err == nil && info.Mode().Type() == fs.ModeNamedPipe && len(data) == 0 {
		return nil, mistake{file: path, problem: "a pipe with nothing in it; give the configuration file"}
	}
	config, err := Parse(path, data)
	if err == nil {
		config.File, err = filepath.Abs(path)
	}
	return config, err
}

// Parse reads YAML or JSON. Name is the file's path: mistakes are reported
// under it, and a relative command is taken from its folder.
func Parse(name string, data []byte) (*Config, error) {
	if len(data) > maxFileBytes {
		return nil, mistake{file: name, problem: "larger than 1 MiB; is this the configuration file?"}
	}
	config := Default()
	d := &decoder{file: name}
	documents := yaml.NewDecoder(bytes.NewReader(asYAML(data)))
	for seen := false; ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxMistake(name, data, err)
		}
		root := value{decoder: d, node: document.Content[0], line: document.Content[0].Line}
		switch {
		case root.isNull():
		case seen:
			root.fail("a second YAML document starts here; join the two, and remove the --- between them")
		default:
			seen = true
			root.check()
			root.fields(fileKeys(config))
		}
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	return config, nil
}
