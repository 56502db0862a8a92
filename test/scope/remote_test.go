//go:build linux

package scope

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// sshServer runs a real sshd for each connection to a port of ours on loopback.
type sshServer struct {
	home string
	args []string
	// latest is the connection that drop cuts.
	latest atomic.Pointer[net.TCPConn]
}

func serveSSH(t *testing.T) *sshServer {
	sshd := need(t, "/usr/sbin/sshd")
	need(t, "bwrap")
	keys := t.TempDir()
	s := &sshServer{home: t.TempDir()}
	for _, name := range []string{"host", "user"} {
		check(t, exec.Command(need(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(keys, name)).Run())
	}
	_ = os.MkdirAll("/run/sshd", 0o755) // root's sshd needs it
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	check(t, rig.Files{
		"sshd": fmt.Sprintf("HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\nLogLevel QUIET\n"+
			"PasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME=%[2]s\n", keys, s.home),
		"known": "[127.0.0.1]:" + port + " " + string(must(os.ReadFile(filepath.Join(keys, "host.pub")))),
	}.Write(keys))
	// Only the login profile has the servers on its PATH.
	check(t, rig.Files{
		".profile":                  fmt.Sprintf("export PATH='%s' GOPROXY=off GOTOOLCHAIN=local", os.Getenv("PATH")),
		".bashrc":                   "echo a noisy login",
		".config/go/telemetry/mode": "off",
	}.Write(s.home))
	s.args = []string{"-F", os.DevNull, "-p", port, "-o", "UserKnownHostsFile=" + keys + "/known", "-o", "IdentityAgent=none", "-o", "IdentitiesOnly=yes", "-i", keys + "/user"}

	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			s.latest.Store(conn)
			socket := must(conn.File())
			command := exec.Command(sshd, "-i", "-f", filepath.Join(keys, "sshd"))
			command.Stdin, command.Stdout = socket, socket
			serving.Go(func() {
				_ = command.Run() // a dropped connection is an error to it
				socket.Close()
				conn.Close()
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return s
}

func (s *sshServer) drop() {
	_ = s.latest.Load().CloseRead()
	_ = s.latest.Load().CloseWrite()
}

func (s *sshServer) config() string {
	return string(must(json.Marshal(map[string]any{"scope": map[string]any{"sshArgs": s.args, "forwardEnv": []string{"FORWARDED"}}})))
}

func (s *sshServer) connect(t *testing.T, config string, flags ...string) client {
	folder := t.TempDir()
	check(t, rig.Files{"config.json": config}.Write(folder))
	command := exec.Command(stage.Binary, append([]string{"mcp", "--scope=ssh:127.0.0.1", "--config", folder + "/config.json"}, flags...)...)
	command.Env = append(os.Environ(), "FORWARDED=from the host")
	return dial(t, command)
}

func TestOverSSHServersAnswerAndADroppedConnectionHeals(t *testing.T) {
	need(t, "gopls")
	s := serveSSH(t)
	project := filepath.Join(s.home, "my project")
	check(t, rig.Files{"go.mod": "module m\n\ngo 1.22\n", "a.go": "package m\n\nfunc A() int { return B() }\n", "b.go": "package m\n\nfunc B() int { return 1 }\n"}.Write(project))
	c := s.connect(t, s.config(), "--workspace=~/my project")
	c.run("echo $SSH_CONNECTION $FORWARDED; pwd; touch ../outside", "127.0.0.1", "from the host", project, "Read-only", "scope.writableRoots")
	c.call("lsp_diagnostics", rig.Args{"file_path": "a.go"}, "a.go: no diagnostics (gopls)")
	c.call("fs_edit", rig.Args{"path": "b.go", "old_text": "B", "new_text": "C"}, "edited")
	c.call("lsp_diagnostics", nil, "undefined: B")

	agents := must(filepath.Glob(s.home + "/.cache/toolkeeper/agent/*/*"))
	uploaded := must(os.Stat(agents[0]))
	job := c.job("sleep 4000")
	outcome := make(chan string)
	go func() {
		outcome <- must(c.Call(t.Context(), "shell_run", rig.Args{"command": "echo >> runs; sleep 4001; :"})).Text
	}()
	started(t, os.Getpid(), "sleep 4001")
	remote := append(rig.Running(os.Getpid(), "sleep 400"), rig.Running(os.Getpid(), "gopls")...)
	s.drop()
	expect(t, <-outcome, "OUTCOME_UNKNOWN")
	allGone(t, remote)
	c.call("lsp_diagnostics", rig.Args{"file_path": "a.go"}, "undefined: B")
	c.run("wc -l < runs", "stdout:\n1", "the scope was restarted", job)
	if len(agents) != 1 || !os.SameFile(uploaded, must(os.Stat(agents[0]))) {
		t.Errorf("the agent was uploaded again: %v", agents)
	}

	damaged := must(os.ReadFile(agents[0]))
	damaged[len(damaged)/2]++
	check(t, errors.Join(os.Remove(agents[0]), os.WriteFile(agents[0], damaged, 0o700)))
	s.drop()
	c.call("lsp_diagnostics", rig.Args{"file_path": "b.go"}, "no diagnostics")
	c.call("lsp_rename", rig.Args{"file_path": "b.go", "symbol": "C", "new_name": "B"}, "renamed")
	c.call("lsp_diagnostics", rig.Args{"file_path": "a.go"}, "no diagnostics")
	if !bytes.Equal(must(os.ReadFile(agents[0])), must(os.ReadFile(stage.Binary))) {
		t.Error("the damaged copy is still there")
	}

	s.connect(t, s.config(), "--workspace=/nowhere").run("true", "FS_NOT_FOUND", "/nowhere")
	s.args[len(s.args)-1] += ".missing"
	s.connect(t, s.config()).run("true", "SCOPE_UNREACHABLE", "Permission denied", "with no prompt")
}

func TestAConfiguredLauncherCarriesStreamsStatusAndModes(t *testing.T) {
	there := t.TempDir()
	launchers := fmt.Sprintf("launchers: {box: [env, -i, HOME=%s, PATH=/usr/bin:/bin], broken: [sh, -c, 'echo no such container >&2; exit 1']}", there)
	bare := embed(t, "scope: {"+launchers+"}", toolkeeper.SessionOptions{Scope: "box"})
	_, err := bare.Do(t.Context(), &messages.ScopeInfoRequest{})
	expect(t, fmt.Sprint(err), "SCOPE_UNREACHABLE", "scope.agentBinaries."+runtime.GOARCH) // this test's own executable is no agent

	config := fmt.Sprintf("scope: {%s, shell: bash, agentBinaries: {%s: %s}}", launchers, runtime.GOARCH, stage.Binary)
	_, err = embed(t, config, toolkeeper.SessionOptions{Scope: "broken"}).Do(t.Context(), &messages.ScopeInfoRequest{})
	expect(t, fmt.Sprint(err), "SCOPE_UNREACHABLE", "no such container")

	e := embed(t, config, toolkeeper.SessionOptions{Scope: "box"})
	tryTerminal(e)
	children := must(e.keeper.Status(t.Context()))
	if len(children) != 2 || children[1].GetDetail() != "box "+e.dir+" (workspace-write)" {
		t.Fatalf("the tree is %v", children)
	}
	e.run("sleep 4002 &")
	wide := started(t, os.Getpid(), "sleep 4002")
	if e.SetMode(messages.Mode_MODE_READ_ONLY); wide[0].Alive() {
		t.Error("a job outlived its mode")
	}
	e.refuses(&messages.FsWriteRequest{Path: "a"}, messages.FSSandboxDenied)

	// A lost launcher is not started again until a call needs it.
	check(t, syscall.Kill(int(children[0].GetPid()), syscall.SIGKILL))
	eventually(t, "the wait for a call", func() bool {
		return strings.Contains(must(e.keeper.Status(t.Context()))[0].GetProgress().GetMessage(), "the next call connects")
	})
	expect(t, e.run("echo back").GetStdout(), "back")
}

func TestAnAgentThatDiesAsItStartsIsACrashWhereItHasRun(t *testing.T) {
	there := t.TempDir()
	// Each file in doomed ends one start: that of the launcher, or that of the agent.
	check(t, rig.Files{"launch": `for doom in "$HOME"/doomed/*; do
  rm "$doom" 2>/dev/null || break
  case $doom in *agent) printf 'toolkeeper: machine %s\n' "$(uname -sm)"; read -r _; echo toolkeeper: ready ;; esac
  echo out of memory >&2; exit 1
done
exec "$@"`}.Write(there))
	config := fmt.Sprintf("scope: {launchers: {box: [env, HOME=%s, sh, %[1]s/launch]}, agentBinaries: {%s: %s}}", there, runtime.GOARCH, stage.Binary)
	e := embed(t, config, toolkeeper.SessionOptions{Scope: "box"})
	askNewSession := func(dooms ...string) error {
		for _, doom := range dooms {
			check(t, rig.Files{"doomed/" + doom: ""}.Write(there))
		}
		session := must(e.keeper.Session(toolkeeper.SessionOptions{Workspace: e.dir, Scope: "box"}))
		defer session.Close(t.Context())
		_, err := session.Do(t.Context(), &messages.ScopeInfoRequest{})
		return err
	}
	expect(t, fmt.Sprint(askNewSession("1 agent")), "SCOPE_UNREACHABLE", "out of memory")
	check(t, askNewSession())
	check(t, askNewSession("1 agent", "2 launcher", "3 agent"))
	expect(t, fmt.Sprint(askNewSession("1 launcher", "2 launcher")), "SCOPE_UNREACHABLE", "out of memory")
}
