// Package guardian is the process that stands between an owner and a program
// on Linux and macOS, and clears up when either of them ends.
//
// A guardian is the owner's own executable, started under Name. This package's
// init takes that process over, so main never runs. Packages are initialised in
// the order of their paths as their imports allow: importing os/exec, net or
// path/filepath here would make every guardian run most of the program's
// initialisers first.
//
// It inherits, from descriptor 3 on: the lifeline, the report pipe, and the
// program's stdin, stdout and stderr. The lifeline brings an Order, then one
// byte for each request to terminate, and its end means kill. The report pipe
// takes a Started, then the program's wait status once everything is gone.
package guardian

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// ScratchPrefix starts a scratch folder's name. The id of the process that
// made it follows.
const ScratchPrefix = "tk-tree-"

// longestTempDir leaves about half of a unix socket's 104 bytes of path for
// names inside the scratch folder.
const longestTempDir = 24

// MakeScratch makes a private folder, and returns env with each of names set
// to it. With no names it makes none.
func MakeScratch(env, names []string) (dir string, newEnv []string, err error) {
	if len(names) == 0 {
		return "", env, nil
	}
	parents := []string{os.TempDir()}
	if runtime.GOOS != "windows" && (len(parents[0]) > longestTempDir || parents[0][0] != '/') {
		parents = []string{"/tmp", parents[0]}
	}
	for _, parent := range parents {
		if dir, err = os.MkdirTemp(parent, ScratchPrefix+strconv.Itoa(os.Getpid())+"-"); err == nil {
			break
		}
	}
	if err != nil {
		return "", nil, err
	}
	newEnv = slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name)
	})
	for _, name := range names {
		newEnv = append(newEnv, name+"="+dir)
	}
	return dir, newEnv, nil
}

// RemoveScratch removes a folder from MakeScratch, with the read-only folders
// that package caches leave in it.
func RemoveScratch(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(dir+"/"+path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
