//go:build linux

package apps

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/insist"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const patience = insist.Patience

var (
	stage   *rig.Rig
	fakeapp = sync.OnceValue(func() string { return must(Build(stage, "test/apps/fakeapp")) })
)

var (
	check      = insist.NoError
	installed  = insist.Installed
	expect     = insist.Parts
	eventually = insist.Eventually
)

func TestMain(m *testing.M) {
	if os.Getenv("MCP_CONFORMANCE_SCENARIO") != "" {
		os.Exit(conform(os.Args[len(os.Args)-1]))
	}
	stage = must(rig.Enter())
	code := m.Run()
	_ = stage.Close()
	os.Exit(code)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fake is an entry of apps.servers.
func fake(name string, args ...string) rig.Args {
	return rig.Args{"serverName": name, "command": fakeapp(), "args": args, "env": rig.Args{"FAKE_NAME": name}}
}

func servers(entries ...rig.Args) rig.Args { return rig.Args{"servers": entries} }

func configFile(t *testing.T, section rig.Args) string {
	path := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(path, must(json.Marshal(rig.Args{"apps": section})), 0o600))
	return path
}

// keeper is a tree in this process, with one session.
type keeper struct {
	*testing.T
	*toolkeeper.Keeper
	session           *toolkeeper.Session
	workspace, config string
}

func open(t *testing.T, section rig.Args) *keeper {
	k := &keeper{T: t, workspace: must(filepath.EvalSymlinks(t.TempDir())), config: configFile(t, section)}
	k.Keeper = must(toolkeeper.New(toolkeeper.Options{ConfigFile: k.config}))
	t.Cleanup(func() { check(t, k.Close(context.Background())) })
	k.session = must(k.Session(toolkeeper.SessionOptions{Workspace: k.workspace, Brief: true}))
	return k
}

// call returns the text of the result, or of the error.
func (k *keeper) call(tool string, arguments rig.Args) string {
	result, err := k.session.Call(k.Context(), tool, must(json.Marshal(arguments)))
	if err != nil {
		return err.Error()
	}
	return result.Text
}

// tools waits for one, and returns the names of all.
func (k *keeper) tools(awaited string) (names string) {
	k.Helper()
	eventually(k.T, awaited, func() bool {
		names = "\n"
		for _, tool := range must(k.session.Tools(k.Context())) {
			names += tool.Name + "\n"
		}
		return strings.Contains(names, "\n"+awaited+"\n")
	})
	return names
}

func (k *keeper) child(name string) *messages.ChildStatus {
	for _, child := range must(k.Status(k.Context())) {
		if child.GetName() == name {
			return child
		}
	}
	return nil
}

// kill returns once the process has gone, and with it any doubt of whether a later call reached it.
func kill(t *testing.T, pid int) {
	t.Helper()
	process, alive := rig.Inspect(pid)
	if !alive {
		t.Fatalf("%d is not running", pid)
	}
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	eventually(t, "the end of "+process.Command, func() bool {
		_, err := os.Stat(fmt.Sprint("/proc/", pid))
		return err != nil
	})
}

// launch starts a program that lasts as long as the test, and returns the first line that it prints.
func launch(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	out, in := io.Pipe()
	command.Stdout = in
	check(t, command.Start())
	ended := make(chan error)
	go func() {
		in.CloseWithError(command.Wait())
		close(ended)
	}()
	t.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // the test may have killed it
		<-ended
	})
	lines := bufio.NewReader(out)
	first, err := lines.ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	check(t, err)
	return strings.TrimSpace(first)
}

func logFile(t *testing.T) (path string, read func() string) {
	path = filepath.Join(t.TempDir(), "calls")
	return path, func() string {
		text, _ := os.ReadFile(path) // there may have been no call
		return string(text)
	}
}
