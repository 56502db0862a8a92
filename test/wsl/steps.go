package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const stepTimeout = 3 * time.Minute

// skipped is a step's way to say that this distro cannot show what it tests.
type skipped string

func (s skipped) Error() string { return string(s) }

// stage is one session of the real binary, on a folder in a distro.
type stage struct {
	binary, distro string
	// scratch is on Windows. Outer is in the distro, and holds the workspace.
	scratch, outer, workspace string
	direct                    wsl.Target
	client                    *rig.Client
}

func selfTest(named string) error {
	s := &stage{}
	defer s.clear()
	failures := 0
	for i, step := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"a folder is made in the distro", func(ctx context.Context) error { return s.prepare(ctx, named) }},
		{"a session opens on its share", s.open},
		{"the doctor says ready", s.doctor},
		{"a command runs there, word for word", s.command},
		{"the command is confined", s.confinement},
		{"it cannot start a Windows program", s.interop},
		{"a file is edited by either of its names", s.edit},
		{"gopls finds an error", s.diagnostics},
		{"a Windows folder is a workspace too", s.drive},
		{"the session outlives a killed wsl.exe", s.recovery},
	} {
		ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
		began := time.Now()
		err := step.run(ctx)
		cancel()
		if why, isSkip := errors.AsType[skipped](err); isSkip {
			fmt.Fprintf(os.Stdout, "skip  %s: %s\n", step.name, why)
		} else if err == nil {
			fmt.Fprintf(os.Stdout, "ok    %s (%d ms)\n", step.name, time.Since(began).Milliseconds())
		} else {
			fmt.Fprintf(os.Stdout, "FAIL  %s: %v\n", step.name, err)
			if failures++; i < 2 {
				break // the rest need these
			}
		}
	}
	if failures > 0 {
		return fmt.Errorf("steps that failed: %d", failures)
	}
	return nil
}

func (s *stage) prepare(ctx context.Context, named string) error {
	self, err := os.Executable()
	exe, notFound := wsl.Find(&config.Default().Scope.WSL)
	if err := cmp.Or(err, notFound); err != nil {
		return err
	}
	installed, err := exe.Distros(ctx)
	distro, absent := wsl.Choose(installed, cmp.Or(named, config.DefaultDistro))
	if err := cmp.Or(err, absent); err != nil {
		return err
	}
	s.binary, s.distro, s.direct = filepath.Join(filepath.Dir(self), "toolkeeper.exe"), distro.Name, exe.Target(distro.Name)
	if s.scratch, err = os.MkdirTemp("", "toolkeeper-selftest-"); err != nil {
		return err
	}
	outer, err := s.direct.Output(ctx, "/bin/sh", "-c", `mktemp -d "$(pwd -P)/toolkeeper-selftest-XXXXXX"`)
	if err != nil {
		return err
	}
	s.outer = strings.TrimSpace(outer)
	s.workspace = s.outer + "/a prøject 项目"
	_, err = s.direct.Output(ctx, "mkdir", s.workspace)
	return cmp.Or(err, os.WriteFile(filepath.Join(s.scratch, "config.yaml"), nil, 0o600))
}

func (s *stage) clear() {
	if s.client != nil {
		_ = s.client.Close()
	}
	if s.outer != "" {
		_, _ = s.direct.Output(context.Background(), "rm", "-rf", s.outer)
	}
	_ = os.RemoveAll(s.scratch)
}

// toolkeeper keeps the user's own configuration and cache out of the test.
func (s *stage) toolkeeper(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.binary, args...)
	command.Env = append(os.Environ(), "TOOLKEEPER_CONFIG="+filepath.Join(s.scratch, "config.yaml"), "TOOLKEEPER_CACHE_DIR="+filepath.Join(s.scratch, "cache"))
	command.Stderr = os.Stderr
	return command
}

func (s *stage) shared(name string) string { return paths.JoinWSL(s.distro, s.workspace+"/"+name) }

func (s *stage) open(ctx context.Context) (err error) {
	s.client, err = rig.Connect(ctx, s.toolkeeper(context.WithoutCancel(ctx), "mcp", "--scope", "wsl", "--workspace", s.shared("")), nil)
	return err
}

// call wants a tool to succeed with a text that has want in it.
func (s *stage) call(ctx context.Context, tool string, args rig.Args, want string) error {
	reply, err := s.client.Call(ctx, tool, args)
	if err == nil && (reply.IsError || !strings.Contains(reply.Text, want)) {
		err = fmt.Errorf("%s gave %q, not %q", tool, reply.Text, want)
	}
	return err
}

func (s *stage) shell(ctx context.Context, line, want string) error {
	return s.call(ctx, "shell_run", rig.Args{"command": line}, want)
}

func (s *stage) doctor(ctx context.Context) error {
	report, err := s.toolkeeper(ctx, "doctor", "--workspace", s.shared("")).Output()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, report)
	}
	return s.call(ctx, "wsl_doctor", rig.Args{"quick": true}, s.distro+": Sandbox")
}

func (s *stage) command(ctx context.Context) error {
	const awkward = `%PATH% "a  b" ^&| \\ 文`
	return cmp.Or(s.shell(ctx, "uname", "Linux"), s.shell(ctx, "pwd", s.workspace), s.shell(ctx, `/usr/bin/printf '<%s>' '`+awkward+`'`, "<"+awkward+">"))
}

func (s *stage) confinement(ctx context.Context) error {
	if err := s.shell(ctx, "touch inside; touch ../outside; ls", "inside"); err != nil {
		return err
	}
	made, err := s.direct.Output(ctx, "ls", s.outer)
	if err == nil && strings.Contains(made, "outside") {
		err = errors.New("it wrote outside its workspace")
	}
	return err
}

func (s *stage) interop(ctx context.Context) error {
	found, err := s.direct.Output(ctx, "/bin/sh", "-c", "cmd.exe /c exit 0 >/dev/null 2>&1 && command -v cmd.exe")
	if err != nil {
		return skipped("the distro cannot start one even unconfined")
	}
	return s.shell(ctx, "'"+strings.TrimSpace(found)+"' /c exit 0 || expr 6000 + 42", "6042")
}

func (s *stage) edit(ctx context.Context) error {
	err := cmp.Or(
		s.call(ctx, "fs_write", rig.Args{"path": "go.mod", "content": "module example.com/selftest\n\ngo 1.20\n"}, ""),
		s.call(ctx, "fs_write", rig.Args{"path": s.workspace + "/main.go", "content": "package main\n\nfunc main() {}\n"}, ""),
		s.call(ctx, "fs_edit", rig.Args{"path": s.shared("main.go"), "old_text": "{}", "new_text": "{ missing() }"}, ""))
	if err != nil {
		return err
	}
	text, err := os.ReadFile(s.shared("main.go"))
	if err == nil && !strings.Contains(string(text), "{ missing() }\n") {
		err = fmt.Errorf("through the share, the file reads as %q", text)
	}
	return err
}

func (s *stage) diagnostics(ctx context.Context) error {
	err := s.call(ctx, "lsp_diagnostics", rig.Args{"file_path": s.shared("main.go")}, "undefined: missing")
	if err != nil && strings.Contains(err.Error(), "LSP_COMMAND_NOT_FOUND") {
		return skipped("the distro has no gopls")
	}
	return err
}

func (s *stage) drive(ctx context.Context) error {
	if mounts, err := s.direct.Mounts(ctx); err == nil && len(mounts.Drives) == 0 {
		return skipped("the distro has no drive mounted")
	}
	folder := filepath.Join(s.scratch, "On Windows")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	out, err := s.toolkeeper(ctx, "call", "shell_run", `{"command": "uname >system"}`, "--scope", wsl.Scope(s.distro), "--workspace", folder).Output()
	if text, _ := os.ReadFile(filepath.Join(folder, "system")); string(text) != "Linux\n" {
		return errors.Join(err, fmt.Errorf("the command printed %q, and wrote %q", out, text))
	}
	return err
}

func (s *stage) recovery(ctx context.Context) error {
	launchers, err := children(s.client.Process.Pid, "wsl.exe")
	if err != nil || len(launchers) == 0 {
		return errors.Join(err, errors.New("the session has no wsl.exe"))
	}
	for _, id := range launchers {
		if process, err := os.FindProcess(id); err == nil {
			_ = process.Kill() // it may have ended by itself
			_, _ = process.Wait()
		}
	}
	// A read is sent again if it meets the dead one; a command would not be.
	return cmp.Or(s.call(ctx, "fs_read", rig.Args{"path": "main.go"}, "missing()"), s.shell(ctx, "uname", "Linux"), s.diagnosticsIfAny(ctx))
}

func (s *stage) diagnosticsIfAny(ctx context.Context) error {
	if err := s.diagnostics(ctx); !errors.As(err, new(skipped)) {
		return err
	}
	return nil
}
