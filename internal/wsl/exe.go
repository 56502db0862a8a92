// Package wsl speaks to wsl.exe, and reads the files that describe a distro. It
// runs on any system that has a program by that name.
package wsl

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/runonce"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Exe is wsl.exe as it was found.
type Exe struct{ path, dir string }

// Expected reports whether there should be a wsl.exe to ask. One that a distro has
// in its PATH does not count, since our sessions there are local.
func Expected(c *config.WSL) bool {
	return runtime.GOOS == "windows" || c.Path != config.Default().Scope.WSL.Path
}

// Find looks for wsl.exe, and fails with SCOPE_UNREACHABLE if there is none.
func Find(c *config.WSL) (Exe, error) {
	system := os.Getenv("SystemRoot")
	path, found := proc.LookPath(c.Path, append(filepath.SplitList(os.Getenv("PATH")), filepath.Join(system, "System32")))
	if !found {
		return Exe{}, messages.ScopeUnreachable.Errorf("cannot find %s; install WSL with wsl.exe --install, or set scope.wslPath", c.Path)
	}
	// Our own folder may be a share, which wsl.exe complains that it cannot translate.
	dir := cmp.Or(c.HostCwd, system, filepath.Dir(path))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Exe{}, messages.ScopeUnreachable.Errorf("wsl.exe cannot start in %s, which is not a folder; set scope.hostCwd to one", dir)
	}
	return Exe{path, dir}, nil
}

func (e Exe) spec(args ...string) proc.Spec {
	return proc.Spec{Path: e.path, Args: args, Dir: e.dir, Env: append(os.Environ(), "WSL_UTF8=1")}
}

// ask returns what wsl.exe itself prints, also if it fails.
func (e Exe) ask(ctx context.Context, args ...string) (string, error) {
	out, err := runonce.Output(ctx, e.spec(args...))
	return decode(out.Stdout), failure(ctx, "", out, err)
}

// Version returns WSL's own version. The WSL that is built into Windows has none.
func (e Exe) Version(ctx context.Context) string {
	text, err := e.ask(ctx, "--version")
	if err != nil {
		return ""
	}
	return versionPattern().FindString(text)
}

// Target is the way into one distro. It implements launch.Target.
type Target struct {
	exe          Exe
	distro, user string
}

// Target returns the way into a distro, as its default user.
func (e Exe) Target(distro string) Target { return Target{exe: e, distro: distro} }

// AsRoot returns the same way for root, of whom WSL asks no password.
func (t Target) AsRoot() Target {
	t.user = "root"
	return t
}

// Command returns the process that runs argv in the distro, which starts if it is stopped.
func (t Target) Command(argv ...string) (proc.Spec, error) {
	// wsl.exe splits its own options by hand, and would keep quotes around a name.
	if !paths.IsDistroName(t.distro) {
		return proc.Spec{}, messages.InvalidArgument.Errorf("%.80q is not a distro's name; give one that wsl.exe -l -q prints", t.distro)
	}
	options := []string{"-d", t.distro}
	if t.user != "" {
		options = append(options, "-u", t.user)
	}
	// Only --exec keeps a shell from reading the words. --cd runs the command even if
	// its folder is missing, so the agent is told the real one, and checks it.
	return t.exe.spec(slices.Concat(options, []string{"--cd", "~", "--exec"}, argv)...), nil
}

// Explain returns the error that wsl.exe reported, or nil if it reported none.
func (t Target) Explain(stdout []byte, stderr string) error { return explain(t.distro, stdout, stderr) }

// Output runs argv in the distro, and returns what it prints.
func (t Target) Output(ctx context.Context, argv ...string) (string, error) {
	spec, err := t.Command(argv...)
	if err != nil {
		return "", err
	}
	out, err := runonce.Output(ctx, spec)
	return string(out.Stdout), failure(ctx, t.distro, out, err)
}
