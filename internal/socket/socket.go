// Package socket is how a user's running trees are found and reached. Each has a
// file in a folder that only the user can enter. On Unix that file is the socket;
// on Windows it stands for a named pipe that only the user can open.
package socket

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const suffix = ".sock"

// Folder is for this machine alone, since a home folder may be shared with others.
func Folder(cacheDir string) string {
	host, _ := os.Hostname() // with none, all nameless machines share one
	return filepath.Join(cacheDir, "run", fmt.Sprintf("%.4x", sha256.Sum256([]byte(host))))
}

// Path returns the file for a name, and makes the folder.
func Path(cacheDir, name string) (string, error) {
	folder := Folder(cacheDir)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	return filepath.Join(folder, name+suffix), os.Chmod(folder, 0o700)
}

// List returns the files of the trees that run, and of any that were killed.
func List(cacheDir string) (paths []string) {
	entries, _ := os.ReadDir(Folder(cacheDir)) // no folder, no trees
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			paths = append(paths, filepath.Join(Folder(cacheDir), entry.Name()))
		}
	}
	return paths
}

// listener takes its file with it, once: the name may be another's afterwards.
type listener struct {
	net.Listener
	close func() error
}

func removing(l net.Listener, path string) net.Listener {
	return listener{l, sync.OnceValue(func() error { return errors.Join(os.Remove(path), l.Close()) })}
}

func (l listener) Close() error { return l.close() }
