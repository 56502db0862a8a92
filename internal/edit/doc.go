// Package edit changes files, all of them or none.
//
// A Draft collects a server's text edits and file operations without writing,
// and gives their net effect as a plan. Check judges a plan by the caller's
// mode, Describe shows it as diffs, and a Journal commits it.
//
// A commit keeps each file's byte order mark, line ends, final newline, mode
// and, where the OS allows, owner. It writes a symbolic link's target, and
// moves or deletes the link itself. It refuses to rewrite a file that is not
// UTF-8, is read-only or has other hard links, and to touch one that changed
// since the draft read it. No file is ever torn, and a commit that is cut
// short is undone, though never over a later change.
package edit

import (
	"context"
	"io/fs"
)

// Source is the file system that a plan is made for and checked against. Paths
// are absolute, and errors are coded.
type Source interface {
	// ReadFile returns the content of a regular file of at most limit bytes.
	ReadFile(ctx context.Context, path string, limit int64) ([]byte, error)
	// Stat describes path, following symbolic links.
	Stat(ctx context.Context, path string) (fs.FileInfo, error)
	// RealPath resolves the symbolic links in a path that need not exist.
	RealPath(ctx context.Context, path string) (string, error)
	// ReadDir lists a folder.
	ReadDir(ctx context.Context, path string) ([]fs.DirEntry, error)
}
