package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc/guardian"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// tree is a program in a job of its own.
type tree struct {
	pid     int
	scratch string
	program *exec.Cmd
	job     *job
}

func startTree(spec Spec, stdio [3]*os.File) (*tree, error) {
	program, err := command(spec)
	if err != nil {
		return nil, err
	}
	program.Stdin, program.Stdout, program.Stderr = stdio[0], stdio[1], stdio[2]
	t := &tree{program: program}
	if t.job, err = newJob(); err != nil {
		return nil, err
	}
	if err := t.start(spec); err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

func (t *tree) start(spec Spec) (err error) {
	if len(spec.ScratchEnv) > 0 {
		removeAbandonedScratch()
	}
	if t.scratch, t.program.Env, err = guardian.MakeScratch(spec.Env, spec.ScratchEnv); err != nil {
		return messages.FSIOError.Errorf("cannot make a scratch folder for %s: %v; set TMP to a writable folder", spec.Path, err)
	}
	if err := t.program.Start(); err != nil {
		return err
	}
	t.pid = t.program.Process.Pid
	if err := t.job.adoptAndResume(t.pid); err != nil {
		_ = t.program.Process.Kill()
		_ = t.program.Wait()
		return fmt.Errorf("put %s in a job: %w", spec.Path, err)
	}
	return nil
}

// command starts suspended, so that the program can start nothing outside its job.
func command(spec Spec) (*exec.Cmd, error) {
	cmd := &exec.Cmd{
		Path:        spec.Path,
		Args:        append([]string{spec.Path}, spec.Args...),
		Dir:         spec.Dir,
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW},
	}
	// Windows drops dots and spaces from the end of a name.
	path := strings.TrimRight(spec.Path, ". ")
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".cmd" && ext != ".bat" {
		return cmd, nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return nil, err
	}
	cmd.Path = filepath.Join(system, "cmd.exe")
	cmd.SysProcAttr.CmdLine, err = batchCommandLine(filepath.Clean(path), spec.Args)
	return cmd, err
}

// removeAbandonedScratch clears up after owners that were killed, since a job
// ends their processes but leaves their files.
func removeAbandonedScratch() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		var owner uint32
		if _, err := fmt.Sscanf(entry.Name(), guardian.ScratchPrefix+"%d-", &owner); err != nil {
			continue
		}
		process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, owner)
		if err == nil {
			windows.CloseHandle(process)
		} else if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
			guardian.RemoveScratch(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

func (t *tree) wait() error {
	err := t.program.Wait()
	t.release()
	if t.program.ProcessState.ExitCode() == killedExitCode {
		return errors.New("signal: killed")
	}
	return err
}

func (t *tree) release() {
	t.job.close()
	guardian.RemoveScratch(t.scratch)
}

func (*tree) terminate() (signalled bool) { return false }

func (t *tree) kill() { t.job.kill() }

func (t *tree) usage() (Usage, bool) { return t.job.usage() }

// readBuffered has nothing to do: these pipes have no deadlines, and nothing
// leaves a job to keep one open.
func readBuffered(*os.File, []byte) int { return 0 }
