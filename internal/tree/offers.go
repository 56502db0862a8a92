package tree

import "sync"

// OffersChanged returns a channel that is closed when the answer to an
// OffersRequest may next have changed. Take it before asking.
func (t *Tree) OffersChanged() <-chan struct{} { return t.offers.next() }

// broadcast wakes all who wait. Its zero value works.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
