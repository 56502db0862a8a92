//go:build unix

package socket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Listen takes the place of any file at path.
func Listen(path string) (net.Listener, error) {
	// Under another name first, so that nobody finds it before it listens and takes it for dead.
	unready := path + "~"
	_ = os.Remove(unready) // one that was left by a kill
	l, err := byShortName(unready, func(name string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chmod(unready, 0o600), os.Rename(unready, path)); err != nil {
		l.Close()
		return nil, err
	}
	return removing(l, path), nil
}

// Dial returns an error for which Dead is true if no tree is there.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return byShortName(path, func(name string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", name) })
}

// Dead tells a tree that has gone from one that is only busy.
func Dead(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

// byShortName gets round the hundred bytes that a socket's address may have.
func byShortName[T any](path string, use func(name string) (T, error)) (none T, _ error) {
	if runtime.GOOS != "linux" {
		return use(path)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}
