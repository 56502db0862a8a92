package proc

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc/guardian"
)

func statOf(pid int) (procfs.ProcStat, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}

func alive(pid int) bool {
	stat, err := statOf(pid)
	return err == nil && stat.State != "Z" && stat.State != "X"
}

// daemons starts a child in a session of its own and an orphan in another.
const daemons = `echo "$TMPDIR"; setsid sh -c 'echo $$; exec sleep 60' & (setsid sh -c 'echo $$; exec sleep 60' &); cat`

func TestKillEndsDaemons(t *testing.T) {
	p := start(t, shell(daemons))
	out := bufio.NewReader(p.Stdout())
	scratch, first, second := readLine(t, out), readPID(t, out), readPID(t, out)
	p.Close()
	wantGone(t, scratch, first, second)
}

func TestKillOutrunsATreeThatKeepsForking(t *testing.T) {
	p := start(t, shell(`setsid sh -c 'for i in $(seq 300); do setsid sleep 60 & echo $!; done' & cat`))
	out := bufio.NewReader(p.Stdout())
	readPID(t, out)
	p.Kill()
	awaitDone(t, p)
	for _, err := out.Peek(1); err == nil; _, err = out.Peek(1) {
		wantGone(t, "", readPID(t, out))
	}
}

func TestDaemonsDieWhenTheOwnersGroupIsKilled(t *testing.T) {
	owner := ownerOf(t, shell(daemons))
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out := startOwner(t, owner)
	program, scratch, first, second := readPID(t, out), readLine(t, out), readPID(t, out), readPID(t, out)
	stat, err := statOf(program)
	if err != nil {
		t.Fatal(err)
	}
	signal(t, -owner.Process.Pid, syscall.SIGKILL)
	eventually(t, "the guardian is gone", func() bool { return !alive(stat.PPID) })
	wantGone(t, scratch, program, first, second)
}

func TestProgramDiesWithItsGuardianWhileTheOwnerIsStopped(t *testing.T) {
	owner := ownerOf(t, Spec{Path: "/bin/sleep", Args: []string{"60"}})
	program := readPID(t, startOwner(t, owner))
	stat, err := statOf(program)
	if err != nil {
		t.Fatal(err)
	}
	signal(t, owner.Process.Pid, syscall.SIGSTOP)
	signal(t, stat.PPID, syscall.SIGKILL)
	eventually(t, "the program is gone", func() bool { return !alive(program) })
}

func TestGuardianShowsOnlyItsOwnName(t *testing.T) {
	pid := start(t, shell("cat")).tree.guardian.Process.Pid
	for file, want := range map[string]string{"cmdline": guardian.Name + "\x00", "comm": guardian.Name + "\n"} {
		if got, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)); string(got) != want {
			t.Errorf("%s = %q, %v", file, got, err)
		}
	}
}

func TestProgramInheritsNoneOfTheGuardiansDescriptors(t *testing.T) {
	spec := shell("ls /proc/$$/fd; :")
	bare := exec.Command(spec.Path, spec.Args...)
	bare.Env = spec.Env
	want, err := bare.Output()
	if got := readAll(t, start(t, spec).Stdout()); got != string(want) || err != nil {
		t.Errorf("descriptors: %q; without a guardian: %q, %v", got, want, err)
	}
}

func TestOutputEndsThoughAnOutsiderHoldsThePipes(t *testing.T) {
	p := start(t, shell("read line; echo out; echo err >&2"))
	for _, fd := range []int{1, 2} {
		held, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/%d", p.PID(), fd), os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { held.Close() })
	}
	p.Stdin().Close()
	awaitDone(t, p)
	if out, tail := readAll(t, p.Stdout()), p.StderrTail(); out != "out\n" || tail != "err\n" {
		t.Errorf("stdout = %q, stderr = %q", out, tail)
	}
}
