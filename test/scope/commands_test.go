//go:build linux

package scope

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestTheScopesToolsAreListedOnlyWithAScope(t *testing.T) {
	m := newMachine(t, nil)
	names := func(c client) (all string) {
		for tool, err := range c.Tools(t.Context(), nil) {
			check(t, err)
			all += tool.Name + " "
		}
		return all
	}
	expect(t, names(m.connect("")), "shell_run ", "shell_job ", "scope_ports ", "fs_read ", "fs_write ", "fs_edit ", "fs_list ", "fs_glob ", "fs_grep ")
	plain := dial(t, m.command(binary, "mcp"))
	expect(t, names(plain), "lsp_diagnostics", "!shell_", "!fs_")
	out, _ := m.command(binary, "call", "shell_run", `{"command": "true"}`).CombinedOutput()
	expect(t, string(out), "--scope local")
	out, _ = m.command(binary, "exec", "--scope=dokcer", "true").CombinedOutput()
	expect(t, string(out), `no scope "dokcer"`, "scope.launchers")
}

func TestACommandEndsAsItReallyDid(t *testing.T) {
	c := newMachine(t, rig.Files{"sub dir/x": ""}).connect("scope: {graceMs: 100, maxOutputBytes: 100}")
	c.run("echo out; echo err >&2; exit 42", "exit 42", "stdout:\nout\nstderr:\nerr")
	c.run("kill -SEGV $$", "exit 139 (SIGSEGV)")
	c.run("exit 139", "exit 139", "!SIG")
	c.run("cat; printf '\\377é'", "exit 0", "\uFFFDé")
	c.run("echo first; seq 100000; echo last", "first", "last", "bytes left out", "!\n50000\n")
	c.run("-x", "exit 127")
	c.call("shell_run", rig.Args{"command": "pwd", "workdir": "sub dir"}, workspace+"/sub dir")
	c.call("shell_run", rig.Args{"command": "pwd", "workdir": "sub dir/x"}, "FS_NOT_DIRECTORY")
	c.run(" ", "INVALID_ARGUMENT")
	c.run("echo \x00", "INVALID_ARGUMENT", "NUL")
	c.run(": "+strings.Repeat("x", 200<<10), "INVALID_ARGUMENT", "128 KiB")
	structured := must(c.Call(t.Context(), "shell_run", rig.Args{"command": "echo a; exit 3"})).Structured.(map[string]any)
	if structured["exit_code"] != 3.0 || structured["stdout"] != "a\n" || structured["stderr"] != "" {
		t.Errorf("got %v", structured)
	}
}

func TestCancellingOrATimeoutEndsTheWholeTree(t *testing.T) {
	m := newMachine(t, nil)
	c := m.connect("scope: {graceMs: 2000}")
	c.run("sleep 1000 &")
	c.call("shell_run", rig.Args{"command": "exec sleep 1001", "timeout_ms": 1}, "timed out", "SIGTERM")

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		// One leaves its session and its parent, one ignores TERM, and one notes that it was asked first.
		_, err := c.Call(ctx, "shell_run", rig.Args{"command": `(setsid sleep 1002 &); env -i sh -c "trap '' TERM; sleep 1003" & trap ': > asked' TERM; sleep 1004 & wait`})
		ended <- err
	}()
	tree := slices.Concat(started(t, c.Process.Pid, "sleep 1002"), started(t, c.Process.Pid, "sleep 1003"), started(t, c.Process.Pid, "sleep 1004"))
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	allGone(t, tree)
	eventually(t, "the trap", func() bool { return m.has("asked") })
	c.run("ps ax -o stat,args", "sleep 1000", "!sleep 1001")
}

func TestTheLoginEnvironmentFollowsTheProfile(t *testing.T) {
	m := newMachine(t, rig.Files{
		home + "/.profile": "echo banner; echo >> ~/project/logins; . ~/.bashrc; PATH=~/tools:$PATH; export TWO='a\nb'",
		home + "/.bashrc":  "case $- in *i*) ;; *) return;; esac\nexport NVM=old",
	})
	c := m.connect("")
	for range 3 {
		c.run(`echo "$PATH $NVM $TWO"`, "\n"+devTools+"/conda-nodejs-24/bin:", home+"/tools:", " old a\nb", "!banner")
	}
	m.write(rig.Files{home + "/.bashrc": "export NVM=newer"})
	c.run("echo $NVM; wc -l < logins", "newer\n2")

	each := m.connect("scope: {loginShell: true}")
	each.run("wc -l < logins", "banner\n3")
	each.run("wc -l < logins", "banner\n4")

	m.write(rig.Files{home + "/.profile": "echo broken >&2; exit 1"})
	c.run("echo works", "works", "login profile", "broken")
	m.connect("scope: {shell: nosuchsh}").run("true", "INVALID_ARGUMENT", "scope.shell")
}

func TestJobsLiveBetweenCommandsAndEndWithTheScope(t *testing.T) {
	c := newMachine(t, nil).connect("")
	c.run("mkfifo /tmp/go")
	job := c.job("echo one; read x < /tmp/go; echo two; exit 7")
	eventually(t, "its output", func() bool { return strings.Contains(c.call("shell_job", rig.Args{"job_id": job}, "running"), "\none") })
	c.call("shell_job", rig.Args{"job_id": job, "action": "wait", "timeout_ms": 1}, "running")
	c.run("echo > /tmp/go")
	c.call("shell_job", rig.Args{"job_id": job, "action": "wait"}, "exit 7", "\ntwo", "!\none")

	server := c.job(`exec perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1); sleep'`)
	eventually(t, "its port", func() bool { return strings.Contains(c.call("scope_ports", nil), " perl (pid ") })
	c.call("scope_ports", nil, " http://127.0.0.1:")
	c.call("shell_job", nil, job+": exit 7", server+": running")
	c.call("shell_job", rig.Args{"job_id": server, "action": "kill"}, "SIGTERM")
	c.call("scope_ports", nil, "nothing is listening")
	c.call("shell_job", rig.Args{"job_id": "job-none"}, "INVALID_ARGUMENT")

	// It goes on writing to the pipe of a command that has ended.
	c.run("(read x < /tmp/go; seq 100000; exec sleep 1000) & (setsid env -i sleep 1001 &)", "exit 0")
	c.run("echo > /tmp/go")
	started(t, c.Process.Pid, "sleep 1000")
	started(t, c.Process.Pid, "sleep 1001")
	c.run("ps ax -o args", "sleep 1000", "sleep 1001")
	all := rig.Descendants(c.Process.Pid, false)
	check(t, syscall.Kill(rig.Running(c.Process.Pid, "toolkeeper mcp")[0].PID, syscall.SIGKILL))
	allGone(t, all)
}

func TestEachCommandCanHaveASandboxOfItsOwn(t *testing.T) {
	m := newMachine(t, nil)
	for setting, lasts := range map[string]string{"true": "", "auto": "", "false": "!"} {
		c := m.connect("scope: {sessionSandbox: " + setting + "}")
		c.run("touch /tmp/mark; sleep 1000 & touch ../no", "Read-only")
		c.run("ls /tmp; ps ax -o args= | grep 'sleep 100[0]'", lasts+"mark", lasts+"sleep 1000")
		c.call("shell_job", rig.Args{"job_id": c.job("echo job"), "action": "wait"}, "exit 0")
	}
}

func TestTheAgentsDeathIsReportedAndCostsNoLaterCall(t *testing.T) {
	m := newMachine(t, rig.Files{"a": "text"})
	c := m.connect("")
	kill := func() {
		check(t, syscall.Kill(started(t, c.Process.Pid, binary+" agent --toolkeeper-cell")[0].PID, syscall.SIGKILL))
	}
	job := c.job("sleep 1000")
	outcome := make(chan string)
	go func() {
		outcome <- must(c.Call(t.Context(), "shell_run", rig.Args{"command": "echo >> runs; sleep 1001; :"})).Text
	}()
	lost := slices.Concat(started(t, c.Process.Pid, "sleep 1000"), started(t, c.Process.Pid, "sleep 1001"))
	kill()
	expect(t, <-outcome, "OUTCOME_UNKNOWN")
	allGone(t, lost)
	c.run("wc -l < runs", "stdout:\n1", "the scope was restarted", job+` ("sleep 1000")`)
	c.call("shell_job", rig.Args{"job_id": job}, "OUTCOME_UNKNOWN", "restarted")
	for range 7 { // more than a child's budget of restarts
		kill()
		c.run("echo works", "exit 0", "works")
		kill()
		c.call("fs_read", rig.Args{"path": "a"}, "1\ttext")
	}
}

func TestJobsOfAWiderModeDoNotSurviveANarrowing(t *testing.T) {
	e := embed(t, "", toolkeeper.SessionOptions{Mode: messages.Mode_MODE_READ_ONLY})
	other := embedded{t, must(e.keeper.Session(toolkeeper.SessionOptions{Workspace: e.dir, Scope: "local"})), e.keeper, e.dir}
	start := func(in embedded, command string) []rig.Process {
		do[*messages.ShellRunResult](in, &messages.ShellRunRequest{Command: command, Background: true})
		return started(t, os.Getpid(), command)
	}
	narrow, others := start(e, "sleep 2000"), start(other, "sleep 2001")
	e.SetMode(messages.Mode_MODE_WORKSPACE_WRITE)
	e.run("touch made; (setsid sleep 2002 &)")
	wide := slices.Concat(started(t, os.Getpid(), "sleep 2002"), start(e, "sleep 2003"))
	e.SetMode(messages.Mode_MODE_DANGER_FULL_ACCESS)
	wide = append(wide, start(e, "sleep 2004")...)
	if jobs := do[*messages.ShellJobResult](e, &messages.ShellJobRequest{}).GetJobs(); len(jobs) != 3 {
		t.Errorf("the session's jobs are %v", jobs)
	}

	e.SetMode(messages.Mode_MODE_READ_ONLY)
	if slices.ContainsFunc(wide, rig.Process.Alive) || !narrow[0].Alive() || !others[0].Alive() {
		t.Errorf("left running: %v", rig.Running(os.Getpid(), "sleep 200"))
	}
	result := e.run("rm made")
	expect(t, strings.Join(result.GetNotes(), "\n"), "mode was narrowed", "sleep 2003", "sleep 2004", "the session is read-only")
	check(t, other.Close(t.Context()))
	allGone(t, others)
}

func TestExecPassesBytesAndTheExitStatusOn(t *testing.T) {
	m := newMachine(t, nil)
	input := strings.Repeat("\x00\xff\r\n", 300_000)
	command := m.command(binary, "exec", "--", "sh", "-c", `cat; echo "$1" >&2; exit 9`, "sh", "a  $b 'c'")
	var stdout, stderr strings.Builder
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	if _ = command.Run(); command.ProcessState.ExitCode() != 9 || stdout.String() != input || stderr.String() != "a  $b 'c'\n" {
		t.Errorf("got status %d, %d bytes and %q", command.ProcessState.ExitCode(), stdout.Len(), &stderr)
	}
	for status, argv := range map[int][]string{127: {"nosuchprogram"}, 126: {"/etc/passwd"}, 125: {"--workspace=/nowhere", "true"}} {
		out, err := m.command(append([]string{binary, "exec"}, argv...)...).CombinedOutput()
		if exit, _ := errors.AsType[*exec.ExitError](err); exit == nil || exit.ExitCode() != status || len(out) == 0 {
			t.Errorf("%v: got %v and %q", argv, err, out)
		}
	}
}

func TestExecPassesASignalOnAndKeepsWhatFollows(t *testing.T) {
	command := newMachine(t, nil).command(binary, "exec", "--", "sh", "-c", `trap 'echo tidied; exit 8' TERM; echo ready; sleep 4003 & wait`)
	out := bufio.NewReader(must(command.StdoutPipe()))
	check(t, command.Start())
	must(out.ReadString('\n'))
	check(t, syscall.Kill(rig.Running(command.Process.Pid, binary+" exec")[0].PID, syscall.SIGTERM))
	rest := string(must(io.ReadAll(out)))
	if _ = command.Wait(); rest != "tidied\n" || command.ProcessState.ExitCode() != 8 {
		t.Errorf("got status %d and %q", command.ProcessState.ExitCode(), rest)
	}
}

// peakMB is the most memory that any of toolkeeper's processes has held.
func peakMB(t *testing.T, below int) (peak uint64) {
	for _, p := range rig.Running(below, binary+" ") {
		peak = max(peak, must(must(procfs.NewProc(p.PID)).NewStatus()).VmHWM>>20)
	}
	if peak == 0 {
		t.Fatal("found no process")
	}
	return peak
}

func TestAGibibyteOfOutputLeavesMemoryFlat(t *testing.T) {
	const flood, flatMB = "head -c 1073741824 /dev/zero", 64
	m := newMachine(t, nil)
	c := m.connect("")
	job := c.job("exec yes")
	c.run(flood+" | tr '\\0' x", "exit 0", "[… 1073677824 bytes left out …]")
	c.call("shell_job", rig.Args{"job_id": job, "action": "kill"}, "bytes left out")

	command := m.command(binary, "exec", "sh", "-c", flood+"; read x")
	stdin, stdout := must(command.StdinPipe()), must(command.StdoutPipe())
	check(t, command.Start())
	must(io.CopyN(io.Discard, bufio.NewReaderSize(stdout, 1<<20), 1<<30))
	if collected, streamed := peakMB(t, c.Process.Pid), peakMB(t, command.Process.Pid); max(collected, streamed) > flatMB {
		t.Errorf("collecting took %d MB, and streaming %d MB", collected, streamed)
	}
	must(io.WriteString(stdin, "\n"))
	check(t, command.Wait())
}
