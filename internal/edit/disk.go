package edit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// parallelSyncs is how many flushes wait together, so that the file system can
// serve them with one write of its own journal.
const parallelSyncs = 32

func exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	if hostfs.Missing(err) {
		return false, nil
	}
	return err == nil, err
}

// matches reports whether path is a file with this fingerprint, a link, or an
// empty folder, as kind says.
func matches(path string, kind messages.PathKind, want *messages.Fingerprint) (bool, error) {
	info, err := os.Lstat(path)
	switch {
	case hostfs.Missing(err):
		return false, nil
	case err != nil:
		return false, err
	case kind == kindLink:
		return info.Mode()&fs.ModeSymlink != 0, nil
	case kind == kindFolder && info.IsDir():
		entries, err := os.ReadDir(path)
		return len(entries) == 0, err
	case kind != kindFile || !info.Mode().IsRegular() || info.Size() != want.GetSize():
		return false, nil
	case len(want.GetSha256()) == 0:
		return info.ModTime().UnixNano() == want.GetModifiedUnixNano(), nil
	}
	content, err := hostfs.FS{}.ReadFile(context.Background(), path, want.GetSize())
	switch messages.CodeOf(err) {
	case messages.FSNotFound, messages.FSTooLarge, messages.FSNotRegularFile:
		return false, nil
	default:
		return proto.Equal(fingerprintOf(content), want), err
	}
}

// WriteLike makes a file at path with the mode and owner of model or, if that
// is empty, as the umask says.
func WriteLike(model, path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, FirstMode(model))
	if err != nil {
		return err
	}
	return errors.Join(FillLike(model, file, content), file.Close())
}

// FirstMode is the mode to create a file with for FillLike.
func FirstMode(model string) fs.FileMode {
	if model != "" {
		return 0o600 // the model may be private
	}
	return 0o666
}

// FillLike is WriteLike for a new file that is open.
func FillLike(model string, file *os.File, content io.Reader) error {
	if _, err := io.Copy(file, content); err != nil || model == "" {
		return err
	}
	info, err := os.Lstat(model)
	if err != nil {
		return err
	}
	adoptOwner(file, info) // first, since it clears the setuid bit
	return file.Chmod(info.Mode())
}

// copyFile makes a durable copy.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := WriteLike(from, to, source); err != nil {
		return err
	}
	return syncPath(to, syncFileFlag)
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

// lookThenRename is RenameToVacant where the OS cannot do it in one step.
func lookThenRename(from, to string) error {
	if taken, err := exists(to); taken || err != nil {
		return cmp.Or(err, fs.ErrExist)
	}
	return os.Rename(from, to)
}

func syncAll(files, folders []string) error {
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for _, path := range files {
		group.Go(func() error { return syncPath(path, syncFileFlag) })
	}
	for _, path := range folders {
		group.Go(func() error { return syncFolder(path) })
	}
	return group.Wait()
}

func syncPath(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
