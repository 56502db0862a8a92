//go:build linux || darwin

package proc

import (
	"bufio"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func shell(script string) Spec {
	return Spec{Path: "/bin/sh", Args: []string{"-c", script}, Env: []string{"PATH=/usr/bin:/bin"}, ScratchEnv: []string{"TMPDIR"}}
}

func signal(t *testing.T, pid int, s syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, s); err != nil {
		t.Fatal(err)
	}
}

func TestUnexecutableFileIsAPermissionError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server")
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Start(Spec{Path: path}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestEnvironmentIsExactlyTheOneGiven(t *testing.T) {
	for want, env := range map[string][]string{"": nil, "B=\xff\nA=2\n": {"A=1", "B=\xff", "A=2"}} {
		if got := readAll(t, start(t, Spec{Path: "/usr/bin/env", Env: env}).Stdout()); got != want {
			t.Errorf("environment = %q, want %q", got, want)
		}
	}
}

func TestScratchIsPrivateAndHoldsASocket(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 100))
	if err := os.Mkdir(long, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", long)
	spec := shell(`cd "$TMPDIR" && mkdir -p locked/in && chmod 0 locked/in locked && echo "$TMPDIR" && cat`)
	spec.Env = append(spec.Env, "TMPDIR="+long)
	p := start(t, spec)
	scratch := readLine(t, bufio.NewReader(p.Stdout()))
	if info, err := os.Stat(scratch); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("scratch folder: %v, %v", info, err)
	}
	socket, err := net.Listen("unix", filepath.Join(scratch, strings.Repeat("s", 48)))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	p.Close()
	wantGone(t, scratch)
}

func TestTerminateReachesGrandchildren(t *testing.T) {
	p := start(t, shell(`trap : TERM; sh -c 'trap "echo bye; exit" TERM; echo up; while :; do sleep 1; done'; exit 7`))
	out := bufio.NewReader(p.Stdout())
	readLine(t, out)
	p.Terminate()
	if got := readLine(t, out); got != "bye" {
		t.Errorf("the grandchild said %q", got)
	}
	wantEnding(t, p, "exit status 7")
}

func TestKillEndsAStoppedTree(t *testing.T) {
	p := start(t, roleSpec("parent", "idle"))
	out := bufio.NewReader(p.Stdout())
	grandchild, scratch := readPID(t, out), readLine(t, out)
	for _, pid := range []int{grandchild, p.PID(), p.tree.guardian.Process.Pid} {
		signal(t, pid, syscall.SIGSTOP)
	}
	p.Kill()
	wantEnding(t, p, "signal: killed")
	wantGone(t, scratch, p.PID(), grandchild)
}

func TestTreeDiesWithItsGuardian(t *testing.T) {
	for _, s := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		p := start(t, roleSpec("parent", "idle"))
		out := bufio.NewReader(p.Stdout())
		grandchild, scratch := readPID(t, out), readLine(t, out)
		signal(t, p.tree.guardian.Process.Pid, s)
		wantEnding(t, p, "signal: killed")
		wantGone(t, scratch, p.PID(), grandchild)
	}
}

func TestNoDescriptorLeaks(t *testing.T) {
	open := func() int {
		descriptors, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(descriptors)
	}
	cycle := func() {
		start(t, shell("cat")).Close()
		if _, err := Start(Spec{Path: "/no/such/program"}); err == nil {
			t.Fatal("started a missing program")
		}
	}
	cycle()
	before := open()
	for range 5 {
		cycle()
	}
	if after := open(); after != before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}
