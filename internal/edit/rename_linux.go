package edit

import (
	"errors"

	"golang.org/x/sys/unix"
)

// RenameToVacant renames from to to, or returns fs.ErrExist if that is taken.
func RenameToVacant(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) { // as on NFS and 9p
		return lookThenRename(from, to)
	}
	return err
}
