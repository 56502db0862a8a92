// Package release builds what users install: an archive for each platform, and the
// harness plugin's package. The same sources and toolchains give the same bytes.
package release

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
)

const mainPackage = "./cmd/toolkeeper"

// CompileFlags leave out the debug data that the linker would drop, which saves a quarter
// of the time. Builds share compiled packages only under the same flags, so the Makefile has them too.
const CompileFlags = "-trimpath -gcflags=all=-dwarf=false"

// Platform is a GOOS and a GOARCH.
type Platform struct{ OS, Arch string }

// Platforms are those of a whole release.
var Platforms = []Platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}, {"windows", "arm64"}}

// Here is the platform that we run on.
var Here = Platform{runtime.GOOS, runtime.GOARCH}

// ParsePlatform reads one of Platforms, written as GOOS/GOARCH.
func ParsePlatform(text string) (Platform, error) {
	system, arch, _ := strings.Cut(text, "/")
	if p := (Platform{system, arch}); slices.Contains(Platforms, p) {
		return p, nil
	}
	return Platform{}, fmt.Errorf("%q is not one of the platforms %v", text, Platforms)
}

func (p Platform) String() string { return p.OS + "/" + p.Arch }

func (p Platform) executable() string {
	if p.OS == "windows" {
		return "toolkeeper.exe"
	}
	return "toolkeeper"
}

// shipped is where a build lies among those of other platforms.
func (p Platform) shipped() string { return launch.Folder(p.OS, p.Arch) + "/" + p.executable() }

// Release is a set of binaries, built from a checkout.
type Release struct {
	// Version is that of plugin/package.json, such as 1.2.3.
	Version string

	checkout  string
	platforms []Platform
	// made is the time of each file in an archive. A shared tree makes way for a later executable.
	made time.Time
	// files are the binaries by their shipped names, and the licences.
	files files
}

// Build compiles a static binary for each platform, stamped with the version.
func Build(checkout string, platforms ...Platform) (*Release, error) {
	r := &Release{checkout: checkout, platforms: platforms, files: files{}}
	manifest, err := os.ReadFile(filepath.Join(checkout, "plugin", "package.json"))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(manifest, r); err != nil {
		return nil, fmt.Errorf("plugin/package.json: %w", err)
	}
	if r.made, err = committed(checkout); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "toolkeeper-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	for _, p := range platforms {
		built := filepath.Join(scratch, p.shipped())
		if err := r.Compile(p, mainPackage, built); err != nil {
			return nil, err
		}
		if err := r.files.read(p.shipped(), built, executable); err != nil {
			return nil, err
		}
	}
	return r, r.addLicences()
}

// committed returns the time of the last commit, which "git archive" gives to the files of a source archive.
func committed(checkout string) (time.Time, error) {
	if text, err := output(exec.Command("git", "-C", checkout, "log", "-1", "--no-show-signature", "--format=%cI")); err == nil {
		when, err := time.Parse(time.RFC3339, text)
		return when.UTC(), err
	}
	info, err := os.Stat(filepath.Join(checkout, "go.mod"))
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime().UTC(), nil
}

// Compile builds a main package of the checkout as a release's binary is built.
func (r *Release) Compile(p Platform, source, output string) error {
	args := append(strings.Fields("build -buildvcs=false "+CompileFlags), "-ldflags=-s -w "+version.LinkerFlag("v"+r.Version), "-o", output, source)
	_, err := r.goCommand(p, args...)
	return err
}

func (r *Release) goCommand(p Platform, args ...string) (string, error) {
	command := exec.Command("go", args...)
	// The baseline instruction sets, whatever the builder's own.
	command.Dir, command.Env = r.checkout, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.OS, "GOARCH="+p.Arch, "GOAMD64=v1", "GOARM64=v8.0")
	return output(command)
}

func output(command *exec.Cmd) (string, error) {
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
