package guardian

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// prepare makes this process the parent of every orphan below it, and returns
// the attributes to start the program with.
func prepare() *syscall.SysProcAttr {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	// Process lists would call it "exe".
	_ = os.WriteFile("/proc/self/comm", []byte(Name), 0)
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killTree goes generation by generation: the children of those killed become
// ours. The id of a child that we have not reaped cannot be anyone else's.
func (p *program) killTree() {
	if !p.ended {
		// All at once, so that the program sees none of its workers die.
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	}
	for {
		killed := signalAll(children(os.Getpid()), syscall.SIGKILL)
		if len(killed) == 0 {
			return
		}
		// Any child will do: one that is traced cannot be reaped before its tracer dies.
		if !p.reap(-1, syscall.WALL) {
			return
		}
		for p.reap(-1, syscall.WALL|syscall.WNOHANG) {
		}
	}
}

// Members lists the processes in a guardian's tree, parents first.
func Members(guardian int) []int {
	members := children(guardian)
	for i := 0; i < len(members); i++ {
		members = append(members, children(members[i])...)
	}
	return members
}

// listsChildren reports whether the kernel was built with CONFIG_PROC_CHILDREN.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children")
	return err == nil
})

func children(parent int) (pids []int) {
	if !listsChildren() {
		for _, e := range table() {
			if e.parent == parent {
				pids = append(pids, e.pid)
			}
		}
		return pids
	}
	tasks := "/proc/" + strconv.Itoa(parent) + "/task/"
	threads, _ := os.ReadDir(tasks)
	for _, thread := range threads {
		list, _ := os.ReadFile(tasks + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(list)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func table() (entries []entry) {
	names, _ := os.ReadDir("/proc")
	for _, name := range names {
		pid, err := strconv.Atoi(name.Name())
		if err != nil {
			continue
		}
		// pid (name) state parent group session ..., with the threads in field 20.
		stat, _ := os.ReadFile("/proc/" + name.Name() + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 18 {
			continue
		}
		parent, _ := strconv.Atoi(fields[1])
		session, _ := strconv.Atoi(fields[3])
		// The state is that of the first thread, which the others can outlive.
		entries = append(entries, entry{pid, parent, session, fields[0] == "Z" && fields[17] == "1"})
	}
	return entries
}

// awaitExit waits for a process that is not our child. Before Linux 5.3 it
// returns at once, and the caller looks again.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
