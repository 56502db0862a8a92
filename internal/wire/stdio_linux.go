package wire

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// pipeBytes lets a large frame pass with few switches between the two ends.
const pipeBytes = 1 << 20

// Stdio returns this process's stdin and stdout, for one that does nothing else
// with them. Stdin is polled, so that a request runs on the thread that read it.
func Stdio() (io.ReadCloser, io.Writer) {
	_, _ = unix.FcntlInt(uintptr(unix.Stdout), unix.F_SETPIPE_SZ, pipeBytes) // it may be no pipe
	in, err := unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, 0)
	if kind, statErr := os.Stdin.Stat(); err != nil || statErr != nil || kind.Mode()&os.ModeNamedPipe == 0 || unix.SetNonblock(in, true) != nil {
		return os.Stdin, os.Stdout // a socket may be stdout too, which would then not block either
	}
	return os.NewFile(uintptr(in), "stdin"), os.Stdout
}
