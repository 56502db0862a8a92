//go:build linux

package apps

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/insist"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestTheModelSeesOnlyItsOwnToolsUnderPublicNames(t *testing.T) {
	k := open(t, servers(fake("a", "-faulty")))
	hashed := fmt.Sprintf("mcp__a__files_read___%.6x", sha256.Sum256([]byte("a\x00files/read.ü")))
	expect(t, k.tools("mcp__a__echo"), "lsp_hover", "mcp__a__for_model", "mcp__a__probe", hashed,
		"!for_views", "!wipe", "!no_schema", "!twin", "!hidden", "!odd", "!web")
	expect(t, k.call(hashed, nil), "called files/read.ü", `"arguments":{}`)

	log, logged := logFile(t)
	for _, hidden := range []string{"for_views", "twin", "absent"} {
		expect(t, k.call("mcp__a__"+hidden, rig.Args{"log": log}), "APP_NO_TOOL: a has no tool", "mcp__a__echo", "!wipe")
	}
	expect(t, logged(), "!\n")
	expect(t, k.call("mcp__b__echo", nil), "APP_NO_TOOL", "apps.servers has a")
}

func TestWhatAServerWritesSurvives(t *testing.T) {
	k := open(t, servers(fake("exits", "-discover=exit"), fake("ignores", "-discover=ignore")))
	for _, server := range []string{"exits", "ignores"} {
		result, err := k.session.Call(t.Context(), "mcp__"+server+"__echo", json.RawMessage(`{"z": 18446744073709551615, "a": 1.10}`))
		check(t, err)
		expect(t, result.Text, `"arguments":{"z":18446744073709551615,"a":1.10}`, "\n[hologram x/y: not text]\n[image: not text]", "!for the View")
		expect(t, string(result.Structured), `"big":9007199254740993`)
		expect(t, string(result.Message.(*messages.AppToolResult).GetResult()), `"unknown":[1]`)
	}
	withView := must(k.session.Call(t.Context(), "mcp__exits__probe", nil))
	expect(t, withView.Text+string(withView.Structured), "called probe", "!9007199254740993")
	expect(t, k.call("mcp__exits__echo", rig.Args{"fail": true}), "APP_TOOL_ERROR: called echo")
	for _, arguments := range []string{"[]", "{", "7"} {
		_, err := k.session.Call(t.Context(), "mcp__exits__echo", json.RawMessage(arguments))
		expect(t, fmt.Sprint(err), "INVALID_ARGUMENT: the arguments")
	}
}

func TestAServerGetsOnlyTheEnvironmentAndWorkspaceThatItIsGiven(t *testing.T) {
	t.Setenv("SECRET_KEY", "ours")
	told := fake("told")
	told["forwardWorkspace"], told["cwd"] = true, t.TempDir()
	k := open(t, servers(told, fake("plain")))
	expect(t, k.call("mcp__told__environment", nil), "FAKE_NAME=told", "PATH=", "HOME=", "in "+told["cwd"].(string), "!SECRET_KEY", "!GOPATH")
	expect(t, k.call("mcp__told__echo", nil), `"ai.deepseek.dsh/workspace":{"cwd":"`+k.workspace, `"ai.deepseek.dsh/session":{"sessionId":"s1"`)
	expect(t, k.call("mcp__plain__echo", nil), "dsh/session", "!dsh/workspace")
}

func TestOnlyAReadOnlyCallIsRepeatedAfterACrash(t *testing.T) {
	k := open(t, servers(fake("a")))
	for tool, want := range map[string]struct {
		text  string
		calls int
	}{"crash": {"OUTCOME_UNKNOWN", 1}, "crash_reading": {"called crash_reading", 2}} {
		log, logged := logFile(t)
		expect(t, k.call("mcp__a__"+tool, rig.Args{"log": log}), want.text)
		expect(t, k.call("mcp__a__for_model", nil), "called for_model")
		if calls := strings.Count(logged(), "\n"); calls != want.calls {
			t.Errorf("%s was called %d times, want %d", tool, calls, want.calls)
		}
	}
	expect(t, k.child("a").String(), "exit status 3")
}

func TestCallsMadeWhileAServerIsDownWaitAndRunOnce(t *testing.T) {
	k := open(t, servers(fake("a"), fake("b")))
	k.tools("mcp__a__echo")
	k.tools("mcp__b__echo")
	sibling := k.child("b").GetPid()
	for range 5 {
		kill(t, int(k.child("a").GetPid()))
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() {
				log, logged := logFile(t)
				expect(t, k.call("mcp__a__for_model", rig.Args{"log": log}), "called for_model")
				expect(t, logged(), "for_model\n", "!\nfor_model")
			})
		}
		expect(t, k.tools("mcp__b__echo"), "mcp__a__echo")
		calls.Wait()
	}
	if now := k.child("b").GetPid(); now != sibling {
		t.Errorf("the sibling went from %d to %d", sibling, now)
	}
}

func TestListsFollowChangesAndRestarts(t *testing.T) {
	k := open(t, servers(fake("a")))
	expect(t, k.tools("mcp__a__grow"), "!sprout")
	changed := k.session.ToolsChanged()
	k.call("mcp__a__grow", nil)
	<-changed
	k.tools("mcp__a__sprout")
	kill(t, int(k.child("a").GetPid()))
	eventually(t, "the new process's list", func() bool { return !strings.Contains(k.tools("mcp__a__grow"), "sprout") })
}

func TestToolsStayListedWhileAReloadReplacesTheirServer(t *testing.T) {
	k := open(t, servers(fake("a")))
	k.tools("mcp__a__echo")
	gate := filepath.Join(t.TempDir(), "gate")
	check(t, syscall.Mkfifo(gate, 0o600))
	held := rig.Args{"serverName": "a", "command": "sh", "args": []string{"-c", `cat "$0" && exec "$1"`, gate, fakeapp()}}
	check(t, os.Rename(configFile(t, servers(held)), k.config))
	check(t, k.Reload(t.Context()))
	k.tools("mcp__a__echo")
	check(t, os.WriteFile(gate, nil, 0o600))
	expect(t, k.call("mcp__a__echo", nil), "called echo")
}

func TestBadServersHarmNoOther(t *testing.T) {
	k := open(t, servers(
		rig.Args{"serverName": "missing", "command": "no-such-program"},
		rig.Args{"serverName": "dies", "command": "sh", "args": []string{"-c", "echo no key >&2; exit 7"}},
		rig.Args{"serverName": "mute", "command": "sleep", "args": []string{"600"}},
		fake("good"),
	))
	k.tools("mcp__good__echo")
	expect(t, k.call("mcp__good__echo", nil), "called echo")
	expect(t, k.call("mcp__missing__echo", nil), "APP_SERVER_FAILED", `"no-such-program"`)
	expect(t, k.call("mcp__dies__echo", nil), "CHILD_FAILED", "exit status 7", "no key")

	mute, _ := rig.Inspect(int(k.child("mute").GetPid()))
	check(t, k.Close(context.Background()))
	if mute.PID == 0 || mute.Alive() {
		t.Errorf("after Close: %+v", mute)
	}
}

func TestAMissingCommandHealsOnceItIsInstalled(t *testing.T) {
	program := filepath.Join(t.TempDir(), "later")
	k := open(t, servers(rig.Args{"serverName": "a", "command": program}))
	expect(t, k.call("mcp__a__echo", nil), "APP_SERVER_FAILED")
	check(t, os.Symlink(fakeapp(), program))
	k.tools("mcp__a__echo")
}

func TestACallThatGetsNoAnswerEnds(t *testing.T) {
	section := servers(fake("a"))
	section["toolCallTimeoutMs"] = 1500
	k := open(t, section)
	k.tools("mcp__a__hang")
	// A machine that stalls for that long makes the server look hung, and has it restarted.
	if got := k.call("mcp__a__hang", nil); !strings.HasPrefix(got, "OUTCOME_UNKNOWN") {
		expect(t, got, "APP_TIMEOUT: a gave no answer in 1.5s")
	}
	frozen := k.child("a").GetPid()
	if frozen != 0 {
		_ = syscall.Kill(int(frozen), syscall.SIGSTOP) // it may have been restarted
	}
	eventually(t, "an answer from a new process", func() bool {
		return strings.HasPrefix(k.call("mcp__a__echo", nil), "called") && k.child("a").GetPid() != frozen
	})
}

func TestAServerDiesWithToolkeeper(t *testing.T) {
	command := exec.Command(stage.Binary, "mcp", "--config", configFile(t, servers(rig.Args{"serverName": "a", "command": "sleep", "args": []string{"600"}})))
	must(command.StdinPipe())
	check(t, command.Start())
	var children []rig.Process
	eventually(t, "the server", func() bool {
		children = rig.Descendants(command.Process.Pid, true)
		return len(children) == 1 && strings.HasSuffix(children[0].Command, "sleep 600")
	})
	check(t, command.Process.Kill())
	_ = command.Wait() // it was killed
	insist.Gone(t, children[0])
}

func TestTheOfficialServersAnswerOnTheCommandLine(t *testing.T) {
	entry, err := Entry(stage, "basic")
	installed(t, err)
	out, err := exec.Command(stage.Binary, "call", "--config", configFile(t, servers(entry)), "mcp__basic__get-time").CombinedOutput()
	check(t, err)
	expect(t, string(out), "T", "Z\n", "!{")
}
