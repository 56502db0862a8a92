package lockdown

import (
	"runtime"

	"golang.org/x/sys/unix"
)

const writeRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
	unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
	unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM

// FenceWrites lets the calling goroutine write only below these folders, from
// Linux 5.19. That cannot be undone, so its thread ends when it does.
func FenceWrites(folders ...string) error {
	ruleset, err := newRuleset(unix.LandlockRulesetAttr{Handled_access_fs: writeRights})
	if err != nil {
		return nil // this kernel has no such rules
	}
	defer unix.Close(ruleset)
	for _, folder := range folders {
		var system unix.Statfs_t
		// There a folder may get a new inode at any time, and lose its rule. Windows drives are such.
		if unix.Statfs(folder, &system) == nil && (system.Type == unix.V9FS_MAGIC || system.Type == unix.FUSE_SUPER_MAGIC) {
			return nil
		}
		if err := grant(ruleset, folder, writeRights); err != nil {
			return err
		}
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return restrict(ruleset)
}
