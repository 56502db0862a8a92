// Package rig sets the stage for end-to-end tests and benchmarks: the built
// binary, the real servers that "make servers" installs, and an environment
// with a temporary home and no downloads or telemetry.
package rig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/install"
	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/internal/release"
)

// Rig is one temporary home with a binary in it.
type Rig struct {
	// Binary is toolkeeper, built from this checkout.
	Binary string
	// Dir is removed by Close.
	Dir string
	// Dev is where scripts/tool and "make servers" install.
	Dev string
	// Online is the environment from before Enter, for fetching test inputs.
	Online []string
}

// Checkout returns the top of the repository.
func Checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Enter builds the binary, then moves this process into the rig's environment,
// which all that it starts inherits.
func Enter() (*Rig, error) {
	dev, err := output(filepath.Join(Checkout(), "scripts", "tool"), "--dir")
	if err != nil {
		return nil, err
	}
	goFolders, err := output("go", "env", "GOPATH", "GOCACHE")
	if err != nil {
		return nil, err
	}
	// Builds for other systems need modules that this one does not, and the rig is offline.
	if _, err := output("go", "-C", Checkout(), "mod", "download"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "tk")
	if err != nil {
		return nil, err
	}
	r := &Rig{Dir: dir, Dev: dev, Binary: filepath.Join(dir, "toolkeeper"), Online: os.Environ()}
	if err := Compile(runtime.GOOS, "cmd/toolkeeper", r.Binary); err != nil {
		return nil, err
	}

	home, cache := filepath.Join(dir, "home"), filepath.Join(dir, "cache")
	goPath, goCache, _ := strings.Cut(goFolders, "\n")
	for name, value := range map[string]string{
		"RUSTUP_HOME":          cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")),
		"HOME":                 home,
		"XDG_CONFIG_HOME":      filepath.Join(home, ".config"),
		"XDG_CACHE_HOME":       filepath.Join(home, ".cache"),
		"PATH":                 r.path(),
		"TOOLKEEPER_CACHE_DIR": cache,
		"TOOLKEEPER_CONFIG":    "",
		"CLAUDE_CONFIG_DIR":    "", // with these two, a test would find the developer's own IDE
		"WSL_DISTRO_NAME":      "",
		"GOPATH":               goPath,
		"GOCACHE":              goCache,
		"GOPLSCACHE":           filepath.Join(dev, "gopls-cache"),
		"JAVA_TOOL_OPTIONS":    "-Duser.home=" + home,
		"GOPROXY":              "off",
		"GOTOOLCHAIN":          "local",
		"CARGO_NET_OFFLINE":    "true",
		"RUSTUP_AUTO_INSTALL":  "0",
		"npm_config_offline":   "true",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	err = errors.Join(err, os.MkdirAll(home, 0o755))
	_, telemetryErr := output("go", "telemetry", "off")
	return r, errors.Join(err, telemetryErr)
}

// Compile builds a main package of the checkout for a system. It is static, so
// that all builds share their compiled packages.
func Compile(system, folder, path string) error {
	_, err := output("env", append(Static(), "GOOS="+system, "go", "build", "-C", Checkout(), "-ldflags=-s -w", "-o", path, "./"+folder)...)
	return err
}

// Static returns the variables under which the go command compiles as for a release.
func Static() []string {
	return []string{"CGO_ENABLED=0", "GOFLAGS=" + os.Getenv("GOFLAGS") + " -buildvcs=false " + release.CompileFlags}
}

// Build compiles a main package of the checkout into the rig.
func (r *Rig) Build(folder string) (string, error) {
	path := filepath.Join(r.Dir, filepath.Base(folder))
	return path, Compile(runtime.GOOS, folder, path)
}

// path puts the pinned servers ahead of any that the machine has.
func (r *Rig) path() string {
	dirs := []string{filepath.Join(r.Dev, "bin")}
	for _, name := range install.Names() {
		dirs = append(dirs, install.BinDir(r.Dev, profile.Named(name)))
	}
	return strings.Join(append(dirs, os.Getenv("PATH")), string(filepath.ListSeparator))
}

// Close removes the rig's folder.
func (r *Rig) Close() error { return os.RemoveAll(r.Dir) }

func output(name string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command(name, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Exit closes the rig and ends the process, with a failure if it has left any other behind.
func (r *Rig) Exit(code int) {
	if left := Descendants(os.Getpid(), false); len(left) > 0 {
		fmt.Fprintln(os.Stderr, "processes were left behind:", left)
		code = 1
	}
	_ = r.Close() // it is in the temporary folder
	os.Exit(code)
}
