// Package release builds what a Windows user gets, laid out as in the plugin's package.
package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// Build makes toolkeeper.exe and selftest.exe, with the Linux build where they
// look for it. It returns the folder in dir that has the two.
func Build(dir string) (string, error) {
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	windows := filepath.Join(dir, "win32-"+arch)
	for _, part := range []struct{ system, source, output string }{
		{"windows", "./cmd/toolkeeper", filepath.Join(windows, "toolkeeper.exe")},
		{"windows", "./test/wsl", filepath.Join(windows, "selftest.exe")},
		{"linux", "./cmd/toolkeeper", filepath.Join(dir, "linux-"+arch, "toolkeeper")},
	} {
		build := exec.Command("go", "build", "-C", rig.Checkout(), "-ldflags=-s -w", "-o", part.output, part.source)
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+part.system)
		if out, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s for %s: %w\n%s", part.source, part.system, err, out)
		}
	}
	return windows, nil
}
