package watch

import (
	"io/fs"
	"syscall"
)

func versionOf(info fs.FileInfo) version {
	stat := info.Sys().(*syscall.Stat_t)
	return version{size: info.Size(), modified: info.ModTime().UnixNano(), changed: stat.Ctimespec.Nano(), inode: stat.Ino}
}
