//go:build linux || darwin

package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc/guardian"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// tree is the owner's side of a guardian.
type tree struct {
	pid      int
	scratch  string
	guardian *exec.Cmd
	lifeline *os.File
	reports  *os.File
	decoder  *gob.Decoder
}

func startTree(spec Spec, stdio [3]*os.File) (*tree, error) {
	t, err := startGuardian(stdio)
	if err != nil {
		// Not wrapped: it must not read as the program being missing.
		return nil, messages.Internal.Errorf("cannot start the guardian process for %s: %v", spec.Path, err)
	}
	var started guardian.Started
	err = gob.NewEncoder(t.lifeline).Encode(guardian.Order{
		Path: spec.Path, Args: spec.Args, Dir: spec.Dir, Env: spec.Env, ScratchEnv: spec.ScratchEnv,
	})
	if err == nil {
		err = t.decoder.Decode(&started)
	}
	t.pid, t.scratch = started.PID, started.Scratch
	if t.pid != 0 {
		return t, nil
	}
	t.kill()
	ending := t.wait()
	switch {
	case err != nil:
		return nil, messages.Internal.Errorf("the guardian process ended (%v) before it had started %s: %v", ending, spec.Path, err)
	case started.Errno != 0:
		return nil, &fs.PathError{Op: "exec", Path: spec.Path, Err: started.Errno}
	default:
		return nil, messages.FSIOError.Errorf("cannot make a scratch folder for %s: %s; set TMPDIR to a writable folder", spec.Path, started.ScratchFailure)
	}
}

func startGuardian(stdio [3]*os.File) (*tree, error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	readers, writers, err := pipes(2)
	if err != nil {
		return nil, err
	}
	defer closeAll(readers[0], writers[1])
	t := &tree{lifeline: writers[0], reports: readers[1], decoder: gob.NewDecoder(readers[1])}
	t.guardian = &exec.Cmd{
		Path:       self,
		Args:       []string{guardian.Name},
		Env:        append(os.Environ(), "GOMAXPROCS=1"),
		ExtraFiles: append([]*os.File{readers[0], writers[1]}, stdio[:]...),
		// Signals for the owner's group or terminal must not reach it.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := t.guardian.Start(); err != nil {
		closeAll(t.lifeline, t.reports)
		return nil, err
	}
	return t, nil
}

func (t *tree) wait() error {
	defer closeAll(t.lifeline, t.reports)
	var status syscall.WaitStatus
	if err := t.decoder.Decode(&status); err != nil {
		// The guardian was killed. Until it is reaped its id, which is the
		// session's, cannot go to anyone else.
		guardian.KillSession(t.guardian.Process.Pid)
		guardian.RemoveScratch(t.scratch)
		return t.guardian.Wait()
	}
	_ = t.guardian.Wait()
	switch {
	case status.Signaled():
		return errors.New("signal: " + status.Signal().String())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d", status.ExitStatus())
	default:
		return nil
	}
}

func (t *tree) terminate() (signalled bool) {
	_, _ = t.lifeline.Write([]byte{0})
	t.wakeGuardian()
	return true
}

func (t *tree) kill() {
	t.lifeline.Close()
	t.wakeGuardian()
}

func (t *tree) wakeGuardian() { _ = t.guardian.Process.Signal(syscall.SIGCONT) }

// readBuffered reads what the pipe holds, without waiting for more.
func readBuffered(pipe *os.File, b []byte) (n int) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), b) })
	}
	return max(n, 0)
}
