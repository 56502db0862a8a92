package watch

import (
	"io/fs"
	"syscall"
)

func versionOf(info fs.FileInfo) version {
	data := info.Sys().(*syscall.Win32FileAttributeData)
	return version{size: info.Size(), modified: info.ModTime().UnixNano(), changed: data.CreationTime.Nanoseconds()}
}
