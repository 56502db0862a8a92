package watch

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	maxEntries       = 2_000_000
	maxLinkedEntries = 100_000
)

// tree is the index of one root. Events only hint where to look: what is
// reported always comes from comparing the index with the disk.
type tree struct {
	root     *link
	notifier notifier
	stopping atomic.Bool // the only field that is not under the watcher's lock

	watched map[watchID][]*folder // links can show one folder under several paths
	polled  map[*folder]struct{}  // the tops of the subtrees that have no watches
	links   map[*link]struct{}

	entries, maxEntries, maxLinkedEntries int

	hints map[hint]bool // true if the name was deleted or moved away
	heard time.Time     // no event before this was lost
	lost  bool          // some after it were

	scanned bool
	changes changeSet // of the refresh under way
	failure error     // of the refresh under way
	fatal   error
}

// hint is an entry that an event was about, or with no name the folder itself.
type hint struct {
	folder *folder
	name   string
}

func newTree(root string) *tree {
	t := &tree{
		root:             &link{path: root},
		notifier:         newNotifier(),
		watched:          map[watchID][]*folder{},
		polled:           map[*folder]struct{}{},
		hints:            map[hint]bool{},
		maxEntries:       maxEntries,
		maxLinkedEntries: maxLinkedEntries,
	}
	t.links = map[*link]struct{}{t.root: {}}
	if !filepath.IsAbs(root) {
		t.fatal = messages.InvalidArgument.Errorf("the folder %q is not an absolute path; give its full path", root)
	}
	return t
}

// listen turns the queued events into hints.
func (t *tree) listen() {
	now := time.Now()
	complete := t.notifier.drain(func(id watchID, name string, left bool) {
		for _, f := range t.watched[id] {
			if name == "" || name == cacheTag || name == venvMarker {
				t.hints[hint{folder: f}] = false
			}
			if name != "" && !f.cache && !skipped(name) {
				t.hints[hint{f, name}] = left || t.hints[hint{f, name}]
			}
		}
	})
	if t.lost = t.lost || !complete; !t.lost {
		t.heard = now
	}
}

// mayBeSlow reports whether a refresh has more to do than to look at a few files.
func (t *tree) mayBeSlow() bool {
	return len(t.polled) > 0 || t.lost || len(t.hints)+len(t.links) > 100
}

// refresh brings the index up to date and returns what changed in it, also
// when it fails part of the way.
func (t *tree) refresh() (changeSet, error) {
	if t.fatal != nil {
		return nil, t.fatal
	}
	if t.scanned {
		t.changes = changeSet{}
	}
	began := time.Now()
	t.listen()
	polled := slices.Collect(maps.Keys(t.polled))

	// Links come first, or a folder could be read through one that now leads elsewhere.
	t.checkLinks()
	if len(t.hints) > 0 {
		t.applyHints()
		// A target that moved away meanwhile made its files look deleted.
		t.checkLinks()
	}
	if t.lost {
		t.rescan()
	} else {
		for _, f := range polled {
			t.scan(f, time.Time{})
		}
	}

	changes, err := t.changes, t.failure
	t.scanned, t.changes, t.failure = true, nil, nil
	if t.lost = err != nil; !t.lost {
		t.heard = began
	}
	switch {
	case t.stopping.Load():
		return nil, closedError(t.root.path)
	case t.entries > t.maxEntries:
		t.abandon(messages.FSTooLarge.Errorf("%s holds more than %d files and folders, too many to watch; open a project folder instead", t.root.path, t.maxEntries))
		return nil, t.fatal
	}
	return changes, err
}

func (t *tree) applyHints() {
	// Parents first: replacing a folder voids the hints below it.
	hints := slices.SortedFunc(maps.Keys(t.hints), func(a, b hint) int {
		return cmp.Or(len(a.folder.path)-len(b.folder.path), len(a.name)-len(b.name))
	})
	left := t.hints
	t.hints = map[hint]bool{}
	for _, h := range hints {
		if h.name == "" {
			t.scan(h.folder, time.Time{})
		} else {
			t.replace(h.folder, h.name, left[h])
		}
	}
}

// rescan makes up for lost events.
func (t *tree) rescan() {
	// The wall clock, which files are stamped by, may have been set back since.
	heard := min(t.heard.UnixNano(), time.Now().Add(-time.Since(t.heard)).UnixNano())
	since := time.Unix(0, heard).Add(-timestampTick)
	for _, l := range slices.Collect(maps.Keys(t.links)) {
		if l.folder != nil {
			t.scan(l.folder, since)
		}
	}
}

// halted reports whether scanning should stop where it is.
func (t *tree) halted() bool { return t.entries > t.maxEntries || t.stopping.Load() }

// abandon frees the index and all watches, and fails every later refresh.
func (t *tree) abandon(reason error) {
	t.fatal = reason
	t.root.folder, t.watched, t.polled, t.links, t.hints = nil, nil, nil, nil, nil
	t.notifier.close()
}
