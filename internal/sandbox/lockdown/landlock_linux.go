package lockdown

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// A ruleset with any right on files forbids moves between folders unless it grants them.
	socketRights = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER
	allScopes    = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
)

// applyLandlock enforces as much as the kernel knows, and says how much that is.
func (r Rules) applyLandlock() (report Report, err error) {
	var wanted unix.LandlockRulesetAttr
	if knows(unix.LandlockRulesetAttr{Scoped: allScopes}) {
		report |= Scopes
		if r.AbstractSockets {
			wanted.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		}
		if r.Signals {
			wanted.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
		}
	}
	if knows(unix.LandlockRulesetAttr{Handled_access_fs: socketRights}) {
		report |= SocketPaths
		if r.Sockets {
			wanted.Handled_access_fs = socketRights
		}
	}
	if wanted == (unix.LandlockRulesetAttr{}) {
		return report, nil
	}
	ruleset, err := newRuleset(wanted)
	if err != nil {
		return 0, err
	}
	defer unix.Close(ruleset)
	if wanted.Handled_access_fs != 0 {
		if err := grant(ruleset, "/", unix.LANDLOCK_ACCESS_FS_REFER); err != nil {
			return 0, err
		}
		for _, path := range r.OpenSockets {
			_ = grant(ruleset, path, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX) // one that is gone stays closed
		}
	}
	return report, restrict(ruleset)
}

func restrict(ruleset int) error {
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0)
	return failure(errno)
}

func knows(attr unix.LandlockRulesetAttr) bool {
	ruleset, err := newRuleset(attr)
	return err == nil && unix.Close(ruleset) == nil
}

func newRuleset(attr unix.LandlockRulesetAttr) (int, error) {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return int(fd), failure(errno)
}

func grant(ruleset int, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return failure(errno)
}

func failure(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
