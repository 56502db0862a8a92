//go:build linux

package release

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/release"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const module = "github.com/toolkeeper-dev/toolkeeper"

// withRepository returns a user for whom the module's address leads to a local repository, with the tag v0.0.1.
func withRepository(t *testing.T) *user {
	need(t, "git")
	u, repository := newUser(t), t.TempDir()
	u.run(repository, copyCheckout+"git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm all; git tag v0.0.1")
	// A module cache of its own, so that nothing of this test's stays in the developer's. Theirs serves the dependencies.
	settings := exec.Command("go", "env", "GOMODCACHE", "GOPROXY")
	settings.Env = stage.Online
	out, err := settings.Output()
	check(t, err)
	modules, proxies, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	u.variables = append(u.variables, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw "+release.CompileFlags, "CGO_ENABLED=0",
		"GOPROXY=file://"+modules+"/cache/download,"+proxies, "GOPRIVATE="+module, "GOSUMDB=off", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	return u
}

func TestTheModuleWorksFromAGitURL(t *testing.T) {
	need(t, "gopls")
	published := withRepository(t)

	t.Run("go install", func(t *testing.T) {
		u := &user{t, published.home, published.variables}
		u.run(u.home, "GOBIN=$HOME/bin go install "+module+"/cmd/toolkeeper@latest")
		expect(t, u.run(u.home, "bin/toolkeeper version"), "toolkeeper v0.0.1\n")
		newUser(t).doMainJob(filepath.Join(u.home, "bin", "toolkeeper"))
	})

	t.Run("embedded", func(t *testing.T) {
		need(t, "bwrap")
		u, host, project := &user{t, published.home, published.variables}, t.TempDir(), t.TempDir()
		u.run(host, `cp "$CHECKOUT/test/release/testdata/host/main.go" "$CHECKOUT/go.sum" .
			sed 's|^module .*|module example.com/host|' "$CHECKOUT/go.mod" > go.mod; echo 'require `+module+` v0.0.1' >> go.mod; go build -mod=mod`)
		u = newUser(t)
		check(t, rig.Files{".config/toolkeeper/config.yaml": "scope: {launchers: {elsewhere: [env]}}"}.Write(u.home))
		check(t, rig.Files{"go.mod": "module m\n\ngo 1.22\n", "a.go": "package m\n\nvar _ = missing\n"}.Write(project))
		expect(t, u.run(project, host+`/host "$PWD"`),
			"child: answered", "typed: undefined: missing", "mounted: the host's", "mounted: a.go: 1 error", "local: ran", "elsewhere: ran", "restarts: moody 1")
	})
}
