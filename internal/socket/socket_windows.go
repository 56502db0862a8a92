package socket

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"os"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// Listen takes the place of any file at path. The pipe's name is random, and only
// in that file, so no other user can make a pipe of that name first.
func Listen(path string) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	name := `\\.\pipe\toolkeeper-` + rand.Text()
	l, err := winio.ListenPipe(name, &winio.PipeConfig{
		SecurityDescriptor: "D:P(A;;GA;;;" + user.User.Sid.String() + ")", InputBufferSize: 64 << 10, OutputBufferSize: 64 << 10,
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.WriteFile(path+"~", []byte(name), 0o600), os.Rename(path+"~", path)); err != nil {
		l.Close()
		return nil, err
	}
	return removing(l, path), nil
}

// Dial returns an error for which Dead is true if no tree is there.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	name, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return winio.DialPipeContext(ctx, string(name))
}

// Dead tells a tree that has gone from one that is only busy.
func Dead(err error) bool { return errors.Is(err, fs.ErrNotExist) }
