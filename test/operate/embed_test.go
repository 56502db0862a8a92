//go:build linux

package operate

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const module = "github.com/toolkeeper-dev/toolkeeper"

func TestAnotherModuleEmbedsItFromAGitURL(t *testing.T) {
	u := newUser(t, "scope: {launchers: {elsewhere: [env]}}")
	u.need("gopls")
	repository, host := t.TempDir(), t.TempDir()
	// A module cache of its own, so that nothing of this test's stays in the developer's. Theirs serves the dependencies.
	settings := exec.Command("go", "env", "GOMODCACHE", "GOPROXY")
	settings.Env = stage.Online
	modules, proxies, _ := strings.Cut(strings.TrimSpace(string(must(settings.Output()))), "\n")
	variables := append(os.Environ(), "GOMODCACHE="+t.TempDir(), "GOFLAGS=-mod=mod -modcacherw -trimpath", "CGO_ENABLED=0",
		"GOPROXY=file://"+modules+"/cache/download,"+proxies, "GOPRIVATE="+module, "GOSUMDB=off", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	run := func(dir, script string) {
		command := exec.Command("sh", "-ec", script, "sh", rig.Checkout())
		command.Dir, command.Env = dir, variables
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	run(repository, `git -C "$1" ls-files -z --cached --others --exclude-standard | tar -C "$1" --null --ignore-failed-read -T - -cf - | tar -xf -
		git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm all; git tag v0.0.1`)
	run(host, `cp "$1/test/operate/testdata/host/main.go" "$1/go.sum" .
		sed 's|^module .*|module example.com/host|' "$1/go.mod" > go.mod; echo 'require `+module+` v0.0.1' >> go.mod; go build`)

	u.program = filepath.Join(host, "host")
	out := u.run(u.dir)
	u.program = stage.Binary
	u.expect(out, "child: answered", "typed: undefined: missing", "mounted: the host's", "mounted: a.go: 1 error", "local: ran", "elsewhere: ran", "restarts: moody 1")
}
