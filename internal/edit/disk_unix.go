//go:build unix

package edit

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
)

const syncFileFlag = os.O_RDONLY

// syncFolder flushes a folder's names, if it is there and its file system can.
func syncFolder(path string) error {
	err := syncPath(path, os.O_RDONLY|unix.O_DIRECTORY)
	if hostfs.Missing(err) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func mayWrite(path string) bool { return !errors.Is(unix.Access(path, unix.W_OK), unix.EACCES) }

func hardLinks(_ string, info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

// adoptOwner gives file the owner and group in info, as far as we may.
func adoptOwner(file *os.File, info fs.FileInfo) {
	stat := info.Sys().(*syscall.Stat_t)
	if file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}
