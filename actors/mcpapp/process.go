package mcpapp

import (
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// exitGrace is how long a server gets to exit once its input has ended, and again after SIGTERM.
const exitGrace = time.Second

// inherited are the variables that a server gets besides its env. Others may be secrets.
func inherited() []string {
	if runtime.GOOS == "windows" {
		return strings.Fields("APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE")
	}
	return strings.Fields("HOME LANG LOGNAME PATH SHELL TERM TMPDIR USER")
}

func locate(e env.Environment, s settings) (executable string, variables env.Variables, _ error) {
	ours := e.Variables()
	for _, name := range inherited() {
		if value := ours.Get(name); value != "" {
			variables = variables.With(name, value)
		}
	}
	for name, value := range s.Env {
		variables = variables.With(name, value)
	}
	command := s.Command
	if !filepath.IsAbs(command) && filepath.Base(command) != command {
		command = filepath.Join(s.Cwd, command)
	}
	executable, found := e.LookPath(command, filepath.SplitList(variables.Get("PATH")))
	if !found {
		return "", nil, messages.AppServerFailed.Errorf("the command of %s, %q, is no program that can be run; install it, or give its absolute path", s.Name, command)
	}
	return executable, variables, nil
}

func spawn(e env.Environment, s settings) (env.Process, error) {
	executable, variables, err := locate(e, s)
	if err != nil {
		return nil, err
	}
	process, err := e.Spawn(proc.Spec{Path: executable, Args: s.Args, Dir: s.Cwd, Env: variables})
	if err != nil {
		return nil, messages.AppServerFailed.Errorf("cannot start %s: %v", s.Name, err)
	}
	return process, nil
}

// pipes are a process as a transport wants it.
type pipes struct {
	io.Reader
	io.Writer
	process env.Process
	killed  <-chan struct{}
}

// Close stops the process in the order that the protocol asks for.
func (p pipes) Close() error {
	for _, ask := range []func(){func() { p.process.Stdin().Close() }, p.process.Terminate} {
		ask()
		select {
		case <-p.process.Done():
		case <-p.killed:
		case <-time.After(exitGrace):
		}
	}
	p.process.Close()
	return nil
}
