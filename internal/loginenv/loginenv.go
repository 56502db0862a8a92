// Package loginenv captures the environment of the user's login shell, so that a
// command has the user's PATH and version managers at the cost of a bare spawn.
package loginenv

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	captureTimeout  = 8 * time.Second
	maxCaptureBytes = 4 << 20
	// fence sets the variables apart from whatever a profile prints.
	fence = "==toolkeeper=environment=="
)

// Shell returns the configured shell, else the account's, else $SHELL.
func Shell(configured string) (string, error) {
	for _, name := range []string{paths.ExpandHome(configured), accountShell(), os.Getenv("SHELL"), "sh"} {
		if base := filepath.Base(name); name == "" || base == "nologin" || base == "false" {
			continue
		}
		if path, found := proc.LookPath(name, filepath.SplitList(os.Getenv("PATH"))); found {
			return path, nil
		}
		if configured != "" {
			break
		}
	}
	return "", messages.InvalidArgument.Errorf("the shell %q was not found; set scope.shell to one that is installed", configured)
}

// accountShell reads the file itself, since os/user does not give the shell.
func accountShell() string {
	accounts, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[2] == strconv.Itoa(os.Getuid()) {
			return fields[6]
		}
	}
	return ""
}

// LoginFlags makes a shell read its profile. The C shells take no other flag beside -l.
func LoginFlags(shell string) []string {
	if strings.HasSuffix(shell, "csh") {
		return nil
	}
	return []string{"-l"}
}

// Login is one shell's environment. It is safe for concurrent use.
type Login struct {
	Shell string
	// Base is what the shell starts with.
	Base env.Variables
	// Filter, if set, has the last word on what a profile exports.
	Filter func(variables []string) []string

	mu        sync.Mutex
	stamp     string
	variables env.Variables
}

// Variables returns the environment, captured anew if a profile file has changed.
// A note says, once, that a profile could not be read to its end.
func (l *Login) Variables() (variables env.Variables, note string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stamp := l.profileStamp()
	if l.variables != nil && stamp == l.stamp {
		return l.variables, ""
	}
	l.stamp = stamp
	// nvm and its like install themselves where only an interactive shell reads.
	captured, err := l.capture("-i")
	if err != nil {
		captured, err = l.capture()
	}
	if l.variables = captured; err != nil {
		l.variables = l.Base
		note = fmt.Sprintf("the login profile of %s %v, so commands run without its settings", l.Shell, err)
	}
	return l.variables, note
}

func (l *Login) profileStamp() string {
	home := l.Base.Home()
	files := []string{"/etc/profile", "/etc/profile.d", home + "/.profile"}
	var own []string
	switch name := filepath.Base(l.Shell); {
	case name == "zsh":
		own = []string{".zshenv", ".zprofile", ".zshrc", ".zlogin"}
	case name == "fish":
		own = []string{".config/fish/config.fish", ".config/fish/conf.d", ".config/fish/fish_variables"}
	case strings.HasSuffix(name, "csh"):
		own = []string{".cshrc", ".tcshrc"}
	default:
		own = []string{".bash_profile", ".bash_login", ".bashrc", ".bash_aliases"}
	}
	for _, name := range append(own, ".nvm/alias/default") {
		files = append(files, home+"/"+name)
	}
	var stamp []byte
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamp = strconv.AppendInt(strconv.AppendInt(stamp, info.ModTime().UnixNano(), 36), info.Size(), 36)
		}
		stamp = append(stamp, ' ')
	}
	return string(stamp)
}

func (l *Login) capture(flags ...string) (env.Variables, error) {
	args := slices.Concat(LoginFlags(l.Shell), flags, []string{"-c", "printf " + fence + "; /usr/bin/env -0; printf " + fence})
	// Profiles commonly start tmux or draw a prompt unless the terminal is dumb.
	shell, err := proc.Start(proc.Spec{Path: l.Shell, Args: args, Dir: "/", Env: l.Base.With("TERM", "dumb").With("HISTFILE", os.DevNull)})
	if err != nil {
		return nil, fmt.Errorf("could not be run (%w)", err)
	}
	shell.Stdin().Close()
	limit, cancel := context.WithTimeout(context.Background(), captureTimeout)
	defer cancel()
	defer context.AfterFunc(limit, shell.Kill)()
	out, _ := io.ReadAll(io.LimitReader(shell.Stdout(), maxCaptureBytes)) // what came is judged below
	shell.Close()
	parts := bytes.Split(out, []byte(fence))
	switch {
	case len(parts) >= 3 && len(parts[1]) > 0:
		return l.adopt(strings.Split(strings.TrimSuffix(string(parts[1]), "\x00"), "\x00")), nil
	case limit.Err() != nil:
		return nil, fmt.Errorf("did not end within %s", captureTimeout)
	}
	return nil, fmt.Errorf("ended the shell (%.200q)", strings.TrimSpace(shell.StderrTail()))
}

// adopt leaves out what belongs to the capturing shell alone.
func (l *Login) adopt(captured env.Variables) env.Variables {
	for _, name := range []string{"TERM", "HISTFILE", "PWD", "OLDPWD", "_"} {
		if captured = captured.Without(name); l.Base.Get(name) != "" {
			captured = captured.With(name, l.Base.Get(name))
		}
	}
	if l.Filter != nil {
		captured = l.Filter(captured)
	}
	path := mergedPath(l.Base.Get("PATH"), captured.Get("PATH"))
	// An active environment stays ahead of what the profile puts first, such as pyenv.
	for _, name := range []string{"CONDA_PREFIX", "VIRTUAL_ENV"} {
		active := l.Base.Get(name)
		if at := slices.Index(path, filepath.Join(active, "bin")); active != "" && active == captured.Get(name) && at > 0 {
			path = slices.Concat(path[at:at+1], path[:at], path[at+1:])
		}
	}
	return captured.With("PATH", strings.Join(path, string(filepath.ListSeparator)))
}

// mergedPath puts back the folders that /etc/profile dropped. Those that led the
// inherited PATH, as an active virtual environment's does, lead it again.
func mergedPath(inherited, captured string) []string {
	kept := filepath.SplitList(captured)
	var before, after []string
	leading := true
	for _, folder := range filepath.SplitList(inherited) {
		switch {
		case slices.Contains(kept, folder):
			leading = false
		case leading:
			before = append(before, folder)
		default:
			after = append(after, folder)
		}
	}
	return slices.Concat(before, kept, after)
}
