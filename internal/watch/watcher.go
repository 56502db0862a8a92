package watch

import (
	"context"
	"sync"
	"sync/atomic"
)

// maxHints is how many hints may wait for a Sync before they are acted on anyway.
const maxHints = 8192

// watcher runs one tree, and deals its changes out to subscriptions.
type watcher struct {
	tree *tree
	// turn is the lock on tree and err; a caller can stop waiting for it.
	turn      chan struct{}
	stopped   chan struct{}
	refreshes atomic.Uint64 // how many have begun
	err       error         // of the last one

	mu      sync.Mutex
	pending map[*Subscription]changeSet // nil before a subscription's baseline
}

func startWatcher(t *tree) *watcher {
	w := &watcher{
		tree:    t,
		turn:    make(chan struct{}, 1),
		stopped: make(chan struct{}),
		pending: map[*Subscription]changeSet{},
	}
	w.lock()
	go w.run()
	return w
}

// run makes the first scan, then keeps the kernel's queue from overflowing.
func (w *watcher) run() {
	t := w.tree
	w.refresh()
	w.unlock()
	for t.notifier.wait() {
		w.lock()
		if t.listen(); len(t.hints) > maxHints {
			w.refresh()
		}
		w.unlock()
		w.stir()
	}
	<-w.stopped
	w.lock()
	defer w.unlock()
	t.abandon(closedError(t.root.path))
}

func (w *watcher) stop() {
	w.tree.stopping.Store(true)
	w.tree.notifier.interrupt()
	close(w.stopped)
}

func (w *watcher) lock()   { w.turn <- struct{}{} }
func (w *watcher) unlock() { <-w.turn }

// lockCurrent takes the lock with the tree as new as the call. After an error
// the lock is not held.
func (w *watcher) lockCurrent(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	begun := w.refreshes.Load()
	select {
	case w.turn <- struct{}{}:
	case <-w.stopped:
		return closedError(w.tree.root.path)
	case <-ctx.Done():
		return ctx.Err()
	}
	switch {
	case w.refreshes.Load() != begun:
		// One that began while we waited serves us too.
	case w.tree.mayBeSlow():
		if err := w.refreshUnlessCancelled(ctx); err != nil {
			return err
		}
	default:
		w.refresh()
	}
	err := w.err
	if err != nil {
		w.unlock()
	}
	return err
}

// refreshUnlessCancelled leaves the refresh to finish alone, and to unlock, if ctx ends.
func (w *watcher) refreshUnlessCancelled(ctx context.Context) error {
	done := make(chan struct{})
	go func() {
		w.refresh()
		select {
		case done <- struct{}{}:
		case <-ctx.Done():
			w.unlock()
		}
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *watcher) refresh() {
	w.refreshes.Add(1)
	var changes changeSet
	changes, w.err = w.tree.refresh()
	w.mu.Lock()
	defer w.mu.Unlock()
	for path, op := range changes {
		for _, pending := range w.pending {
			pending.add(path, op)
		}
	}
}

func (w *watcher) stir() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.pending {
		select {
		case s.stirred <- struct{}{}:
		default:
		}
	}
}

func (w *watcher) join(s *Subscription) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending[s] = nil
}

func (w *watcher) leave(s *Subscription) (wasLast bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, open := w.pending[s]
	delete(w.pending, s)
	return open && len(w.pending) == 0
}

func (w *watcher) take(s *Subscription) (changes changeSet, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if changes, open = w.pending[s]; open {
		w.pending[s] = changeSet{}
	}
	return changes, open
}
