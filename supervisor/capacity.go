package supervisor

import (
	"errors"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
)

func (b *branch) enqueue(s *slot) {
	if !slices.Contains(b.queue, s) {
		b.queue = append(b.queue, s)
	}
}

// startQueued starts as many children as MaxLive allows, and makes room for
// those that calls are waiting for.
func (b *branch) startQueued(ctx actor.Context) {
	b.queue = slices.DeleteFunc(b.queue, func(s *slot) bool { return !s.wanted() })
	blocked := 0
	for _, called := range []bool{true, false} {
		for _, s := range b.queue {
			switch {
			case s.current != nil, called != (len(s.waiting) > 0):
			case b.retiring[s.spec.Key] != nil: // its predecessor is still running
			case b.kind.MaxLive <= 0 || len(b.live) < b.kind.MaxLive:
				s.start(ctx)
				s.advance()
			case called:
				blocked++
			}
		}
	}
	b.queue = slices.DeleteFunc(b.queue, func(s *slot) bool { return s.current != nil })
	if blocked > 0 {
		b.makeRoom(blocked)
	}
}

// makeRoom evicts unused children until places of them are on their way out.
func (b *branch) makeRoom(places int) {
	var unused []*slot
	for _, run := range b.live {
		if run.stopping() {
			places--
		} else if run.slot.pending() == 0 {
			unused = append(unused, run.slot)
		}
	}
	slices.SortFunc(unused, func(x, y *slot) int { return x.usedAt.Compare(y.usedAt) })
	for _, s := range unused[:max(0, min(places, len(unused)))] {
		s.stop(reasonEvicted, errors.New("another child needed its place"))
	}
}
