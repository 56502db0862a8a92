package proc

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestInputReachesTheProgramAndItsEndIsSeen(t *testing.T) {
	p := start(t, roleSpec("echo"))
	if _, err := io.WriteString(p.Stdin(), "héllo"); err != nil {
		t.Fatal(err)
	}
	p.Stdin().Close()
	if got := readAll(t, p.Stdout()); got != "héllo" {
		t.Errorf("output = %q", got)
	}
	if awaitDone(t, p); p.Err() != nil {
		t.Errorf("Err() = %v", p.Err())
	}
}

func TestOutputAndStatusOutlastTheProgram(t *testing.T) {
	p := start(t, roleSpec("fail"))
	wantEnding(t, p, "exit status 3")
	if out, tail := readAll(t, p.Stdout()), p.StderrTail(); out != "last words" || tail != "the cause" {
		t.Errorf("stdout = %q, stderr = %q", out, tail)
	}
}

var awkwardArgs = []string{"--stdio", "", "a b", "a&b|c", "^<x>", "%PATH%", "100%", `say "hi" & go`, `C:\a b\`, `\"`, "!x!", "(a,b;c=d)"}

func wantArgs(t *testing.T, spec Spec) {
	t.Helper()
	p := start(t, spec)
	out := readAll(t, p.Stdout())
	var got []string
	if err := json.Unmarshal([]byte(out), &got); err != nil || !slices.Equal(got, spec.Args) {
		t.Errorf("arguments = %s, want %q; stderr: %s", out, spec.Args, p.StderrTail())
	}
}

func TestArgumentsArriveAsText(t *testing.T) {
	wantArgs(t, roleSpec("args", append([]string{"日本語", "two\nlines"}, awkwardArgs...)...))
}

func TestStartNamesWhatIsWrong(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.exe")
	if _, err := Start(Spec{Path: missing}); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), missing) {
		t.Errorf("missing program: %v", err)
	}
	if _, err := Start(Spec{Path: self(), Dir: missing}); messages.CodeOf(err) != messages.FSNotDirectory || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing folder: %v", err)
	}
	if _, err := Start(Spec{Path: "sh"}); messages.CodeOf(err) != messages.InvalidArgument {
		t.Errorf("relative program: %v", err)
	}
}

func TestKillEndsGrandchildren(t *testing.T) {
	p := start(t, roleSpec("parent", "idle"))
	out := bufio.NewReader(p.Stdout())
	grandchild, scratch := readPID(t, out), readLine(t, out)
	if !alive(grandchild) || !alive(p.PID()) || !exists(scratch) {
		t.Fatal("the tree did not come up")
	}
	p.Kill()
	p.Kill()
	wantEnding(t, p, "signal: killed")
	wantGone(t, scratch, p.PID(), grandchild)
}

func TestGrandchildrenEndWithTheProgram(t *testing.T) {
	p := start(t, roleSpec("parent", "idle"))
	out := bufio.NewReader(p.Stdout())
	grandchild, scratch := readPID(t, out), readLine(t, out)
	p.Stdin().Close()
	if rest := readAll(t, out); rest != "" {
		t.Errorf("more output: %q", rest)
	}
	awaitDone(t, p)
	wantGone(t, scratch, grandchild)
}

func TestTreeDiesWithAKilledOwner(t *testing.T) {
	owner := ownerOf(t, roleSpec("parent", "idle"))
	out := startOwner(t, owner)
	program, grandchild, scratch := readPID(t, out), readPID(t, out), readLine(t, out)
	_ = owner.Process.Kill()
	_ = owner.Wait()
	eventually(t, "the tree is gone", func() bool { return !alive(program) && !alive(grandchild) })
	eventually(t, "the scratch folder is gone", func() bool {
		if runtime.GOOS == "windows" {
			start(t, roleSpec("echo")).Close()
		}
		return !exists(scratch)
	})
}

func TestKillUnblocksAStuckWrite(t *testing.T) {
	p := start(t, roleSpec("idle"))
	failed := make(chan error)
	go func() {
		_, err := p.Stdin().Write(make([]byte, 8<<20))
		failed <- err
	}()
	p.Kill()
	if <-failed == nil {
		t.Error("a write that nobody read succeeded")
	}
}

func TestTerminateEndsAWillingProgram(t *testing.T) {
	p := start(t, roleSpec("echo"))
	p.Terminate()
	if awaitDone(t, p); alive(p.PID()) {
		t.Error("the program is still there")
	}
}

func TestStderrFloodTakesFlatMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p := start(t, roleSpec("flood"))
	awaitDone(t, p)
	runtime.ReadMemStats(&after)
	if tail := p.StderrTail(); len(tail) != defaultStderrBytes || !strings.HasSuffix(tail, "xthe end") {
		t.Errorf("the tail has %d bytes and ends in %q", len(tail), last([]byte(tail), 10))
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestStderrTailIsValidText(t *testing.T) {
	for want, writes := range map[string][]string{
		"456789ab":  {"0123", "4567", "89", "ab"},
		"cdefghij":  {"01234567", "89ab", "cdefg", "hij"},
		"本語":        {"日本語"},
		"\uFFFDa":   {"\x80a"},
		"caf\uFFFD": {"caf\xe9"},
	} {
		r := &ring{size: 8}
		for _, text := range writes {
			_, _ = io.WriteString(r, text)
		}
		if got := r.String(); got != want {
			t.Errorf("tail of %q = %q, want %q", writes, got, want)
		}
	}
}

func TestUsageCountsGrandchildren(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("usage is unknown on macOS")
	}
	p := start(t, roleSpec("parent", "worker"))
	eventually(t, "the worker's memory and time show", func() bool {
		usage, ok := p.Usage()
		return ok && usage.RSS >= floodBytes && usage.CPU >= 150*time.Millisecond
	})
	p.Close()
	if _, ok := p.Usage(); ok {
		t.Error("an ended tree has usage")
	}
}

func BenchmarkStart(b *testing.B) {
	path, err := exec.LookPath("true")
	if err != nil {
		b.Skip(err)
	}
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command(path).Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("tree", func(b *testing.B) {
		for b.Loop() {
			p, err := Start(Spec{Path: path})
			if err != nil {
				b.Fatal(err)
			}
			<-p.Done()
			p.Close()
		}
	})
}

func BenchmarkUsage(b *testing.B) {
	p := start(b, roleSpec("parent", "idle"))
	for b.Loop() {
		p.Usage()
	}
}
