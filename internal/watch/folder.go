package watch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	cacheTag    = "CACHEDIR.TAG"
	venvMarker  = "pyvenv.cfg"
	nodeModules = "node_modules"
)

func skipped(name string) bool {
	switch name {
	case ".git", ".hg", ".svn", ".jj", "__pycache__":
		return true
	}
	return false
}

// folder is one folder of the index, under one of its paths.
type folder struct {
	path    string
	parent  *folder // nil for the target of a link
	via     *link   // the nearest link above
	entries map[string]entry
	watch   watchID // zero while it is polled

	inNodeModules bool
	cache         bool // tagged, so indexed as empty
	dropped       bool
}

func (f *folder) join(name string) string {
	const separator = string(filepath.Separator)
	return strings.TrimSuffix(f.path, separator) + separator + name
}

// scan compares f and the folders below it with the disk. A watched file is
// left to its events, unless those after since were lost.
func (t *tree) scan(f *folder, since time.Time) {
	if f.dropped || t.halted() {
		return
	}
	// The watch comes first, so that what the listing misses has an event.
	t.rewatch(f)
	listing, ok := t.list(f)
	if !ok {
		return
	}
	for name := range f.entries {
		if !listed(listing, name) {
			t.remove(f, name)
		}
	}
	if f.entries == nil {
		f.entries = make(map[string]entry, len(listing))
	}
	for _, item := range listing {
		if t.halted() {
			return
		}
		name, k := item.Name(), f.kindOf(item.Type())
		switch e, known := f.entries[name]; {
		case !known || k != kindOfEntry(e):
			t.remove(f, name)
			t.add(f, name, k)
		case k == folderKind:
			t.scan(e.(*folder), since)
		case k == fileKind:
			t.checkFile(f, name, since)
		}
	}
}

// list returns what belongs in the index of f, sorted, or false if that cannot
// be known now.
func (t *tree) list(f *folder) ([]fs.DirEntry, bool) {
	listing, err := os.ReadDir(f.path)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) {
		t.failure = messages.FSIOError.Errorf("cannot look for changed files: %v; close some programs or raise the limit, then try again", err)
		return nil, false
	}
	if err != nil {
		// It counts as empty, and is tried again at each barrier.
		t.unwatch(f)
		t.trackPolling(f)
		return nil, true
	}
	f.cache = f != t.root.folder && listed(listing, cacheTag) && !listed(listing, venvMarker)
	if f.cache {
		return nil, true
	}
	return listing, true
}

func listed(listing []fs.DirEntry, name string) bool {
	_, found := slices.BinarySearchFunc(listing, name, func(item fs.DirEntry, name string) int {
		return strings.Compare(item.Name(), name)
	})
	return found
}

func (t *tree) checkFile(f *folder, name string, since time.Time) {
	s, polled := f.entries[name].(*stamp)
	if !polled && since.IsZero() {
		return
	}
	path := f.join(name)
	info, err := os.Lstat(path)
	if err != nil {
		t.remove(f, name)
		return
	}
	if polled && s.update(path, info) || !polled && versionOf(info).touchedSince(since) {
		t.changes.add(path, Changed)
	}
	if f.watch != 0 {
		f.entries[name] = nil
	}
}

// replace indexes an entry afresh. What is there both before and after nets to Changed.
func (t *tree) replace(f *folder, name string, left bool) {
	if f.dropped || f.cache || f.entries == nil || t.halted() {
		return
	}
	path := f.join(name)
	left = left || t.changes[path] == returned
	t.remove(f, name)
	if info, err := os.Lstat(path); err == nil {
		t.add(f, name, f.kindOf(info.Mode()))
	}
	if !left && t.changes[path] == returned {
		t.changes[path] = Changed
	}
}

func (t *tree) add(f *folder, name string, k kind) {
	if k == otherKind || skipped(name) {
		return
	}
	var e entry
	switch {
	case k == folderKind:
		e = &folder{path: f.join(name), parent: f, via: f.via, inNodeModules: f.inNodeModules || name == nodeModules}
	case k == linkKind:
		e = &link{path: f.join(name), in: f}
	case f.watch == 0:
		path := f.join(name)
		info, err := os.Lstat(path)
		if err != nil {
			return
		}
		e = newStamp(path, info)
	}
	f.entries[name] = e
	t.entries++
	switch e := e.(type) {
	case *folder:
		t.scan(e, time.Time{})
	case *link:
		t.links[e] = struct{}{}
		t.checkLink(e)
	default:
		if t.changes != nil {
			t.changes.add(f.join(name), Created)
		}
	}
}

func (t *tree) remove(f *folder, name string) {
	e, known := f.entries[name]
	if !known {
		return
	}
	delete(f.entries, name)
	t.entries--
	switch e := e.(type) {
	case *folder:
		t.drop(e)
	case *link:
		delete(t.links, e)
		t.unfollow(e)
	default:
		t.changes.add(f.join(name), Deleted)
	}
}

func (t *tree) empty(f *folder) {
	for name := range f.entries {
		t.remove(f, name)
	}
}

func (t *tree) drop(f *folder) {
	t.empty(f)
	t.unwatch(f)
	delete(t.polled, f)
	f.dropped = true
}
