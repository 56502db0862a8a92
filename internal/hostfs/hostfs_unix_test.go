//go:build unix

package hostfs

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func fixture(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	for _, err := range []error{
		err,
		os.MkdirAll(root+"/dir/sub", 0o777),
		os.WriteFile(root+"/file", []byte("12345"), 0o666),
		syscall.Mkfifo(root+"/pipe", 0o666),
		os.Symlink("dir/sub", root+"/link"),
		os.Symlink("link/../absent", root+"/dangling"),
		os.Symlink("loop", root+"/loop"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestReadFileReadsUpToItsLimit(t *testing.T) {
	root := fixture(t)
	for _, limit := range []int64{5, math.MaxInt64} {
		if got, err := (FS{}).ReadFile(t.Context(), root+"/file", limit); string(got) != "12345" || err != nil {
			t.Errorf("with limit %d: %q, %v", limit, got, err)
		}
	}
}

func TestReadFileRefusesWithACodeAndThePath(t *testing.T) {
	root := fixture(t)
	for name, want := range map[string]messages.Code{
		"file": messages.FSTooLarge, "absent": messages.FSNotFound, "file/x": messages.FSNotFound,
		"dir": messages.FSNotRegularFile, "pipe": messages.FSNotRegularFile, "loop": messages.FSIOError,
	} {
		_, err := FS{}.ReadFile(t.Context(), root+"/"+name, 4)
		if messages.CodeOf(err) != want || !strings.Contains(err.Error(), root+"/"+name) {
			t.Errorf("%s: %v, want %s", name, err, want)
		}
	}
}

func TestReadDirListsOnlyFolders(t *testing.T) {
	root := fixture(t)
	if entries, err := (FS{}).ReadDir(t.Context(), root+"/dir"); len(entries) != 1 || err != nil {
		t.Errorf("dir: %v, %v", entries, err)
	}
	if _, err := (FS{}).ReadDir(t.Context(), root+"/pipe"); messages.CodeOf(err) != messages.FSNotDirectory {
		t.Errorf("pipe: %v", err)
	}
}

func TestRealPathSaysWhereAWriteWouldLand(t *testing.T) {
	root := fixture(t)
	for name, want := range map[string]string{
		"file": "file", "link/new/x": "dir/sub/new/x", "dangling": "dir/absent", "dangling/x": "dir/absent/x", "file/x": "file/x",
	} {
		if got, err := (FS{}).RealPath(t.Context(), root+"/"+name); got != root+"/"+want || err != nil {
			t.Errorf("%s: %s, %v, want %s", name, got, err, want)
		}
	}
	if _, err := (FS{}).RealPath(t.Context(), root+"/loop/x"); err == nil || !strings.Contains(err.Error(), "form a loop") {
		t.Errorf("loop: %v", err)
	}
}
