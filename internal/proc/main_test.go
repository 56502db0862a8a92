package proc

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const (
	roleVariable = "PROC_TEST_ROLE"
	patience     = 30 * time.Second
	floodBytes   = 64 << 20
)

// TestMain lets the test binary stand in for the programs under test.
func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		play(role)
		os.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

func play(role string) {
	switch role {
	case "echo":
		_, _ = io.Copy(os.Stdout, os.Stdin)
	case "args":
		_ = json.NewEncoder(os.Stdout).Encode(os.Args[1:])
	case "fail":
		_, _ = os.Stdout.WriteString("last words")
		_, _ = os.Stderr.WriteString("the cause")
		os.Exit(3)
	case "flood":
		_, _ = os.Stderr.WriteString(strings.Repeat("x", floodBytes) + "the end")
	case "idle":
		time.Sleep(2 * patience)
	case "worker":
		memory := []byte(strings.Repeat("x", floodBytes))
		_, _ = os.Stdout.WriteString(strconv.Itoa(os.Getpid()) + "\n")
		for end := time.Now().Add(patience); time.Now().Before(end); {
			memory[0]++
		}
	case "parent":
		// It starts a child in the role of its argument, and exits with its input.
		child := exec.Command(self())
		child.Env, child.Stdout = roleSpec(os.Args[1]).Env, os.Stdout
		if child.Start() == nil {
			_, _ = os.Stdout.WriteString(strconv.Itoa(child.Process.Pid) + "\n" + os.Getenv("SCRATCH") + "\n")
			_, _ = io.Copy(io.Discard, os.Stdin)
		}
	case "owner":
		var spec Spec
		if json.Unmarshal([]byte(os.Args[1]), &spec) != nil {
			return
		}
		if p, err := Start(spec); err == nil {
			_, _ = os.Stdout.WriteString(strconv.Itoa(p.PID()) + "\n")
			_, _ = io.Copy(os.Stdout, p.Stdout())
		}
	}
}

func self() string {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return path
}

func roleSpec(role string, args ...string) Spec {
	return Spec{
		Path:       self(),
		Args:       args,
		Env:        []string{roleVariable + "=" + role, "GORACE=atexit_sleep_ms=0"},
		ScratchEnv: []string{"SCRATCH", "HOME"},
	}
}

func start(t testing.TB, spec Spec) *Process {
	t.Helper()
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// ownerOf prepares a process that runs spec, prints its id and relays its output.
func ownerOf(t *testing.T, spec Spec) *exec.Cmd {
	t.Helper()
	encoded, err := json.Marshal(spec)
	if err != nil {
		t.Fatal(err)
	}
	owner := exec.Command(self(), string(encoded))
	owner.Env = append(os.Environ(), roleSpec("owner").Env...)
	return owner
}

func startOwner(t *testing.T, owner *exec.Cmd) *bufio.Reader {
	t.Helper()
	out, err := owner.StdoutPipe()
	if err == nil {
		err = owner.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = owner.Process.Kill()
		_ = owner.Wait()
	})
	return bufio.NewReader(out)
}

func readLine(t *testing.T, r *bufio.Reader) string {
	t.Helper()
	line, err := r.ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

func readPID(t *testing.T, r *bufio.Reader) int {
	t.Helper()
	pid, err := strconv.Atoi(readLine(t, r))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func readAll(t *testing.T, r io.Reader) string {
	t.Helper()
	all, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(all)
}

func awaitDone(t *testing.T, p *Process) {
	t.Helper()
	select {
	case <-p.Done():
	case <-time.After(patience):
		t.Fatal("the tree did not end")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(patience)
	for tick := time.Tick(2 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func wantEnding(t *testing.T, p *Process, want string) {
	t.Helper()
	awaitDone(t, p)
	if err := p.Err(); err == nil || err.Error() != want {
		t.Errorf("Err() = %v, want %s", err, want)
	}
}

func wantGone(t *testing.T, scratch string, pids ...int) {
	t.Helper()
	if exists(scratch) {
		t.Errorf("%s is still there", scratch)
	}
	for _, pid := range pids {
		if alive(pid) {
			t.Errorf("process %d is still there", pid)
		}
	}
}
