// Package watch is the disk barrier: it tells which files under a root changed
// since it was last asked, and leaves out nothing that any process had finished
// doing by then. It may call a file changed that is not.
//
// On Linux it reads inotify. The kernel queues an event before the writer's
// call returns, so emptying the queue is the barrier, and its cost does not
// depend on the number of files. Folders that inotify cannot cover (no watches
// left, a network or FUSE file system, another operating system) are listed and
// their files' stats compared at each barrier. So is the target of each link.
//
// Left out are version control folders, __pycache__, unreadable folders, and
// folders with a CACHEDIR.TAG other than Python virtual environments. Links are
// followed, unless they lead to a folder above themselves or to one with more
// than 100,000 entries. Inside node_modules a link counts as a file.
//
// inotify does not tell of a write through a hard link in another folder, or
// through a memory map that is still open, or of a new mount. On Windows, an
// edit that keeps a file's size and restores its time is not seen.
package watch

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Hub shares one watcher for each root among its subscriptions. The zero value
// is ready to use.
type Hub struct {
	// tune lets tests lower a tree's limits and break its notifier.
	tune func(*tree)

	mu       sync.Mutex
	watchers map[string]*watcher
}

// Subscription is one reader of the changes under a root. It is safe for
// concurrent use; each change goes to one Sync.
type Subscription struct {
	hub     *Hub
	root    string
	watcher *watcher
	stirred chan struct{}
}

// Stirred receives when a Sync may have something to return. It does not for the
// folders whose stats are compared, so a follower also syncs now and then.
func (s *Subscription) Stirred() <-chan struct{} { return s.stirred }

// Subscribe starts to watch root, an absolute path that need not exist yet.
// The first scan runs in the background.
func (h *Hub) Subscribe(root string) *Subscription {
	root = filepath.Clean(root)
	h.mu.Lock()
	defer h.mu.Unlock()
	w := h.watchers[root]
	if w == nil {
		t := newTree(root)
		if h.tune != nil {
			h.tune(t)
		}
		w = startWatcher(t)
		if h.watchers == nil {
			h.watchers = map[string]*watcher{}
		}
		h.watchers[root] = w
	}
	s := &Subscription{hub: h, root: root, watcher: w, stirred: make(chan struct{}, 1)}
	w.join(s)
	return s
}

// Sync returns the net change of each file since the previous Sync, sorted by
// path. The first one waits for the scan, sets the baseline and returns nothing.
// After an error the changes are kept for the next.
func (s *Subscription) Sync(ctx context.Context) ([]Change, error) {
	w := s.watcher
	if err := w.lockCurrent(ctx); err != nil {
		return nil, err
	}
	defer w.unlock()
	changes, open := w.take(s)
	if !open {
		return nil, closedError(s.root)
	}
	return changes.sorted(), nil
}

// Close ends the subscription, and the watcher with its last one. It does not
// wait for the kernel, which takes milliseconds to release an inotify instance.
func (s *Subscription) Close() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if wasLast := s.watcher.leave(s); wasLast {
		delete(s.hub.watchers, s.root)
		s.watcher.stop()
	}
}

func closedError(root string) error {
	return messages.Closed.Errorf("%s is no longer watched", root)
}
