package watch

import (
	"bytes"
	"encoding/binary"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// IN_CLOSE_WRITE is the only sign of a write through a memory map.
const watchMask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE |
	unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK

type inotify struct {
	fd   int      // -1 once closed
	file *os.File // the same, for the runtime's poller
}

func newNotifier() notifier {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return noEvents{}
	}
	return &inotify{fd: fd, file: os.NewFile(uintptr(fd), "inotify")}
}

func (n *inotify) add(path string) watchID {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil || writtenElsewhere(uint32(stat.Type)) {
		return 0
	}
	id, err := unix.InotifyAddWatch(n.fd, path, watchMask)
	if err != nil {
		return 0
	}
	return watchID(id)
}

// writtenElsewhere reports whether a type of file system can change without
// this kernel's doing.
func writtenElsewhere(fsType uint32) bool {
	const (
		wsl1Drive = 0x53464846
		vboxsf    = 0x786f4256
		parallels = 0x7c7c6673
		vmhgfs    = 0xbacbacbc
		lustre    = 0x0bd00bd0
		gpfs      = 0x47504653
		gfs2      = 0x01161970
		beegfs    = 0x19830326
		// Docker Desktop's shared folders.
		fakeowner = 0x6a656a63
	)
	switch fsType {
	case unix.V9FS_MAGIC, unix.NFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, // virtiofs is FUSE
		unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
		unix.CEPH_SUPER_MAGIC, unix.CODA_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.OCFS2_SUPER_MAGIC,
		wsl1Drive, vboxsf, parallels, vmhgfs, lustre, gpfs, gfs2, beegfs, fakeowner:
		return true
	}
	return false
}

func (n *inotify) remove(id watchID) { _, _ = unix.InotifyRmWatch(n.fd, uint32(id)) }

// drain reads as much as is queued when it starts, so a busy writer cannot keep it going.
func (n *inotify) drain(deliver func(watchID, string, bool)) (complete bool) {
	size, err := queuedBytes(n.fd)
	if size == 0 {
		return err == nil
	}
	events := make([]byte, size)
	read, err := unix.Read(n.fd, events)
	if err != nil {
		return false
	}
	complete = read == size
	for events = events[:read]; len(events) > 0; {
		// struct inotify_event: wd, mask, cookie, len, then the padded name.
		id, mask := watchID(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
		events = events[end:]
		switch {
		case mask&unix.IN_Q_OVERFLOW != 0:
			complete = false
		case len(name) > 0 && mask == unix.IN_ISDIR|unix.IN_ATTRIB:
			// It is still the same folder, and its own watch tells of this too.
		default:
			deliver(id, string(name), mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0)
		}
	}
	return complete
}

func queuedBytes(fd int) (int, error) {
	size, err := unix.IoctlGetUint32(fd, unix.TIOCINQ) // FIONREAD
	return int(size), err
}

func (n *inotify) wait() bool {
	conn, err := n.file.SyscallConn()
	return err == nil && conn.Read(func(fd uintptr) bool {
		size, _ := queuedBytes(int(fd))
		return size > 0
	}) == nil
}

func (n *inotify) interrupt() { _ = n.file.SetReadDeadline(time.Unix(1, 0)) }

// close drops all watches in one step, which is quicker than one by one.
func (n *inotify) close() {
	n.fd = -1
	n.file.Close()
}
