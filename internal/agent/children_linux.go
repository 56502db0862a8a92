package agent

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc/guardian"
)

// markVariable follows a command's descendants where parents and sessions are lost.
const markVariable = "TOOLKEEPER_COMMAND"

// children starts and reaps every process of the cell, orphans too. That rules
// out os/exec, whose Wait would race with ours.
type children struct {
	mu      sync.Mutex
	running map[int]*child
	started chan struct{}
}

// child leads a session of its own.
type child struct {
	pid    int
	exited chan struct{}
	status syscall.WaitStatus
}

func adoptChildren() *children {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // as PID 1 we are that already
	c := &children{running: map[int]*child{}, started: make(chan struct{}, 1)}
	go c.reap()
	return c
}

func (c *children) start(path string, argv []string, attributes *syscall.ProcAttr) (*child, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err := syscall.ForkExec(path, argv, attributes)
	if err != nil {
		return nil, err
	}
	c.running[pid] = &child{pid: pid, exited: make(chan struct{})}
	select {
	case c.started <- struct{}{}:
	default:
	}
	return c.running[pid], nil
}

func (c *children) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-c.started
		}
		c.mu.Lock()
		if ended := c.running[pid]; ended != nil {
			delete(c.running, pid)
			ended.status = status
			close(ended.exited)
		}
		c.mu.Unlock()
	}
}

// member is a live process of the cell.
type member struct {
	pid, session int
	mark         string
}

// members returns those that belong, and all below them.
func members(belongs func(member) bool) (found []int) {
	for _, pid := range guardian.Members(os.Getpid()) { // parents first
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		stat, err := process.Stat()
		if err != nil || stat.State == "Z" && stat.NumThreads == 1 {
			continue
		}
		m := member{pid: pid, session: stat.Session}
		variables, _ := process.Environ() // a program may keep them from us
		for _, variable := range variables {
			if mark, marks := strings.CutPrefix(variable, markVariable+"="); marks {
				m.mark = mark
			}
		}
		if belongs(m) || slices.Contains(found, stat.PPID) {
			found = append(found, pid)
		}
	}
	return found
}

// end asks the members that belong to exit, and after grace kills what is left.
func (*children) end(belongs func(member) bool, grace time.Duration) {
	asked := members(belongs)
	signalAll(asked, syscall.SIGTERM)
	signalAll(asked, syscall.SIGCONT)
	awaitAll(asked, grace)
	// One whose parent has just died may be known by nothing else.
	remaining := func() []int {
		return members(func(m member) bool { return belongs(m) || slices.Contains(asked, m.pid) })
	}
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); {
		killed := signalAll(remaining(), syscall.SIGKILL)
		if len(killed) == 0 {
			return
		}
		awaitAll(killed, time.Until(deadline))
	}
}

// killPatience gives up on a process that is stuck in the kernel, as on a dead NFS server.
const killPatience = 10 * time.Second

func signalAll(pids []int, signal syscall.Signal) (reached []int) {
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return syscall.Kill(pid, signal) != nil })
}

func awaitAll(pids []int, patience time.Duration) {
	deadline := time.Now().Add(patience)
	for _, pid := range pids {
		fd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			continue
		}
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(max(time.Until(deadline), 0).Milliseconds()))
		}
		unix.Close(fd)
	}
}
