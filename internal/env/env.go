// Package env is the one way in which tools reach files and processes, so that
// the same code serves wherever those are.
package env

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
)

// Environment is a place with files and processes. Paths are absolute.
type Environment interface {
	edit.Source
	edit.Committer

	// Find lists the files that match, sorted.
	Find(ctx context.Context, query Query) ([]string, error)
	// Hides says why a path, whose links are resolved, may not be read here, or "".
	Hides(target string) (why string)
	// Watch starts following the changes below root.
	Watch(root string) Watch

	// Variables returns the environment that a new process starts from.
	Variables() Variables
	// CacheDir is a folder of ours that lasts between runs.
	CacheDir() string
	// WorkDir is the part of it that a spawned process may write.
	WorkDir() string
	// Discard removes a file below WorkDir, if it is there.
	Discard(path string) error
	// LookPath finds an executable in these folders alone.
	LookPath(name string, dirs []string) (string, bool)
	// Spawn starts a process tree that cannot outlive us.
	Spawn(spec proc.Spec) (Process, error)
}

// Query selects files below a folder. What git ignores is left out, as are
// installed dependencies and other checkouts.
type Query struct {
	Folder string
	// Extensions are in lower case, with the dot. None means any file.
	Extensions []string
	// Text must occur in the content, if it is not empty.
	Text string
	// WholeWord rejects an occurrence inside a longer identifier.
	WholeWord bool
	AnyCase   bool
	// Roughly allows some files without the text, where that spares reading them.
	Roughly bool
	// Limit ends the search at this many files, unless it is 0.
	Limit int
}

// Watch reports changes; see [watch.Subscription].
type Watch interface {
	Sync(ctx context.Context) ([]watch.Change, error)
	Close()
}

// Process is a running tree; see [proc.Process].
type Process interface {
	PID() int
	Stdin() io.WriteCloser
	Stdout() io.Reader
	StderrTail() string
	Usage() (proc.Usage, bool)
	Done() <-chan struct{}
	Err() error
	Terminate()
	Close()
}

// Exists reports whether there is a file or folder at path.
func Exists(ctx context.Context, e Environment, path string) bool {
	_, err := e.Stat(ctx, path)
	return err == nil
}

// IsWorktree reports whether dir is a further copy of a git repository. A
// submodule, which is part of the project around it, is not.
func IsWorktree(ctx context.Context, e Environment, dir string) bool {
	link, err := e.ReadFile(ctx, filepath.Join(dir, ".git"), 4096)
	return err == nil && filepath.Base(filepath.Dir(strings.TrimSpace(string(link)))) == "worktrees"
}
