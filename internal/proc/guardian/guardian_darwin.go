package guardian

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// stateZombie is SZOMB in sys/proc.h.
const stateZombie = 5

// prepare returns the attributes to start the program with.
func prepare() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func (p *program) killTree() {
	if !p.ended {
		// Orphans go to launchd, so the tree is held still while it is listed.
		_ = syscall.Kill(-p.pid, syscall.SIGSTOP)
	}
	KillSession(os.Getpid())
	if !p.ended {
		p.reap(p.pid, 0)
	}
}

// Members lists the processes in a guardian's tree.
func Members(guardian int) []int { return sessionMembers(guardian) }

func table() (entries []entry) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range processes {
		process := &processes[i]
		pid := int(process.Proc.P_pid)
		// To getsid and kill, the kernel's id of 0 means the caller.
		if pid == 0 {
			continue
		}
		session, _ := unix.Getsid(pid)
		entries = append(entries, entry{pid, int(process.Eproc.Ppid), session, process.Proc.P_stat == stateZombie})
	}
	return entries
}

// awaitExit waits for a process that need not be our child. If it returns
// early, the caller looks again.
func awaitExit(pid int) {
	queue, err := unix.Kqueue()
	if err != nil {
		return
	}
	defer unix.Close(queue)
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	_, _ = unix.Kevent(queue, []unix.Kevent_t{exit}, make([]unix.Kevent_t, 1), nil)
}
