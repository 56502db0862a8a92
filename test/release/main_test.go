//go:build linux

// Package release tests what a user gets, outside the checkout: the archive, the
// module from a git URL, the shell completions and the manual.
package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/release"
	"github.com/toolkeeper-dev/toolkeeper/test/insist"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var stage *rig.Rig

var (
	check  = insist.NoError
	expect = insist.Parts
)

func TestMain(m *testing.M) {
	var err error
	if stage, err = rig.Enter(); err != nil {
		panic(err)
	}
	stage.Exit(m.Run())
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	insist.Programs(t, stage, programs...)
}

// user has a home of their own.
type user struct {
	*testing.T
	home      string
	variables []string
}

func newUser(t *testing.T) *user {
	home := t.TempDir()
	return &user{t, home, []string{"HOME=" + home, "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "CHECKOUT=" + rig.Checkout()}}
}

func (u *user) command(dir, script string) *exec.Cmd {
	command := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	command.Dir, command.Env = dir, append(os.Environ(), u.variables...)
	return command
}

// run runs a script, which must succeed, and returns all that it prints.
func (u *user) run(dir, script string) string {
	u.Helper()
	out, err := u.command(dir, script).CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// doMainJob has an installed binary find an error, mend it by the server's own fix, and confirm that.
func (u *user) doMainJob(binary string) {
	u.Helper()
	dir := u.TempDir()
	check(u.T, rig.Files{"go.mod": "module m\n\ngo 1.22\n", "a.go": "package m\n\nvar _ = fmt.Sprint()\n"}.Write(dir))
	expect(u.T, u.run(dir, binary+" check || echo status $?"), "undefined: fmt", "status 1")
	expect(u.T, u.run(dir, binary+` call lsp_code_action '{"file_path": "a.go", "apply": "Add import"}'`), `+import "fmt"`)
	expect(u.T, u.run(dir, binary+" check a.go"), "a.go: no diagnostics")
}

// copyCheckout is a script that copies the checkout, as it is, into the current folder.
const copyCheckout = `git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard | tar -C "$CHECKOUT" --null --ignore-failed-read -T - -cf - | tar -xf -
`

var dist = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(stage.Dir, "dist")
	build := exec.Command("go", "run", "./release", "-o", dir, "-only", "archives", release.Here.String())
	build.Dir, build.Env, build.Stderr = rig.Checkout(), append(os.Environ(), rig.Static()...), os.Stderr
	written, err := build.Output()
	archive, _, _ := strings.Cut(string(written), "\n")
	return archive, err
})

// archive returns this platform's, which has its checksum beside it.
func archive(t *testing.T) string {
	t.Helper()
	path, err := dist()
	check(t, err)
	return path
}

// unpack returns the folder that was in the archive.
func (u *user) unpack() string {
	u.Helper()
	u.run(u.home, "tar -xzf "+archive(u.T))
	return filepath.Join(u.home, strings.TrimSuffix(filepath.Base(archive(u.T)), ".tar.gz"))
}
