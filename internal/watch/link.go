package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// link is a symbolic link, or the root. Anything along the way to its target
// can change without an event, so it is resolved again at each barrier.
type link struct {
	path string
	in   *folder // nil for the root

	file    *stamp      // if it leads to a file
	target  fs.FileInfo // if it leads to a folder
	folder  *folder     // if that is followed
	tooMany bool        // if that was too large to follow
}

func (t *tree) checkLinks() {
	for l := range t.links {
		t.checkLink(l)
	}
}

func (t *tree) checkLink(l *link) {
	info, err := os.Stat(l.path)
	switch {
	case err != nil || kindOfMode(info.Mode()) == otherKind:
		t.unfollow(l)
	case info.IsDir():
		if l.target != nil && os.SameFile(l.target, info) && (l.folder != nil || l.tooMany) {
			return
		}
		t.unfollow(l)
		l.target = info
		if !l.leadsUp() {
			t.follow(l)
		}
	case l.file != nil:
		if l.file.update(l.path, info) {
			t.changes.add(l.path, Changed)
		}
	default:
		t.unfollow(l)
		if l != t.root {
			l.file = newStamp(l.path, info)
			t.changes.add(l.path, Created)
		}
	}
}

// leadsUp reports whether the target holds l, or a link that led to l.
func (l *link) leadsUp() bool {
	for step := l; step.in != nil; step = step.in.via {
		dir, err := filepath.EvalSymlinks(step.in.path)
		if err != nil {
			return true
		}
		for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
			if info, err := os.Stat(dir); err == nil && os.SameFile(info, l.target) {
				return true
			}
		}
	}
	return false
}

func (t *tree) follow(l *link) {
	l.folder = &folder{path: l.path, via: l}
	if l == t.root {
		t.scan(l.folder, time.Time{})
		return
	}
	l.folder.inNodeModules = filepath.Base(l.path) == nodeModules

	// Links below this one share its allowance, so a web of links is bounded too.
	outer := t.maxEntries
	t.maxEntries = min(outer, t.entries+t.maxLinkedEntries)
	t.scan(l.folder, time.Time{})
	l.tooMany = t.entries > t.maxEntries && t.maxEntries < outer
	t.maxEntries = outer
	if l.tooMany {
		t.drop(l.folder)
		l.folder = nil
	}
}

func (t *tree) unfollow(l *link) {
	if l.file != nil {
		t.changes.add(l.path, Deleted)
	}
	if l.folder != nil {
		t.drop(l.folder)
	}
	l.file, l.target, l.folder, l.tooMany = nil, nil, nil, false
}
