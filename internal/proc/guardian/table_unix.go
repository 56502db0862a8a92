//go:build linux || darwin

package guardian

import "syscall"

// entry is a row of the system's process table.
type entry struct {
	pid, parent, session int
	zombie               bool
}

// KillSession kills the processes in a guardian's session and their
// descendants, except the guardian, and waits for them to end.
func KillSession(guardian int) {
	for {
		killed := signalAll(sessionMembers(guardian), syscall.SIGKILL)
		if len(killed) == 0 {
			return
		}
		for _, pid := range killed {
			awaitExit(pid)
		}
	}
}

// sessionMembers lists the live processes in a guardian's session and their
// descendants, without the guardian.
func sessionMembers(guardian int) []int {
	var queue []entry
	children := map[int][]entry{}
	for _, e := range table() {
		if e.pid == guardian || e.session == guardian {
			queue = append(queue, e)
		} else {
			children[e.parent] = append(children[e.parent], e)
		}
	}
	var members []int
	for i := 0; i < len(queue); i++ {
		e := queue[i]
		queue = append(queue, children[e.pid]...)
		if e.pid != guardian && !e.zombie {
			members = append(members, e.pid)
		}
	}
	return members
}
