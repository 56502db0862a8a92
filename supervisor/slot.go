package supervisor

import (
	"errors"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// slot is what a branch knows of a child across its generations. Messages
// record facts in it, and advance then does whatever has become due.
type slot struct {
	branch *branch
	spec   *Spec
	policy Policy

	state   messages.ChildState
	since   time.Time
	current *incarnation // nil while no generation exists
	waiting []*call      // not yet sent to current; replays come first
	retired bool

	leases     map[string]struct{}
	usedAt     time.Time
	releasedAt time.Time
	keepUp     bool // start it even with no call waiting, unless it is idle

	history     history
	notBefore   time.Time
	generations uint32
	restarts    uint32
	failure     string
	failureTail string

	timer  *time.Timer
	wakeAt time.Time // zero while the timer is not set
}

func (s *slot) advance() {
	switch {
	case s.retired:
	case s.current == nil:
		s.advanceStopped()
	case !s.current.stopping():
		s.advanceRunning()
	}
}

func (s *slot) advanceRunning() {
	s.dispatchWaiting()
	if reason, cause := s.checkHealth(); cause != nil {
		s.stop(reason, cause)
	} else if s.pending() == 0 && s.idle() {
		s.stop(reasonIdle, errors.New("nobody was using it"))
	}
}

func (s *slot) advanceStopped() {
	if !s.due(s.notBefore) {
		return
	}
	if s.wanted() {
		s.branch.enqueue(s)
		return
	}
	if s.state == stateBackoff {
		s.setState(stateIdle)
	}
	// Failures are remembered for a while, or callers without a lease could
	// restart a broken child without end.
	troubled := s.history.streak > 0 || s.state == stateFailed
	if len(s.leases) == 0 && (!troubled || s.idle()) {
		s.retire()
	}
}

// wanted reports whether a stopped child has a reason to start.
func (s *slot) wanted() bool {
	return !s.retired && (len(s.waiting) > 0 || s.keepUp && !s.idle())
}

// idle reports whether the child has gone unused for as long as it may.
func (s *slot) idle() bool {
	if s.policy.IdleAfter > 0 && s.due(s.usedAt.Add(s.policy.IdleAfter)) {
		return true
	}
	return len(s.leases) == 0 && s.due(latest(s.usedAt, s.releasedAt).Add(s.policy.Linger))
}

// due reports whether a time has come. If not, the slot is advanced again by
// then. The timer is only ever brought forward, so a stream of calls that keeps
// putting deadlines off does not touch it.
func (s *slot) due(at time.Time) bool {
	wait := at.Sub(s.branch.now)
	if wait <= 0 {
		return true
	}
	if !s.wakeAt.IsZero() && !at.Before(s.wakeAt) {
		return false
	}
	s.wakeAt = at
	if s.timer == nil {
		s.timer = time.AfterFunc(wait, func() { s.branch.self.Send(tick{s}) })
	} else {
		s.timer.Reset(wait)
	}
	return false
}

func (s *slot) release(holder string) {
	if _, held := s.leases[holder]; !held {
		return
	}
	delete(s.leases, holder)
	if len(s.leases) == 0 {
		s.releasedAt, s.keepUp = s.branch.now, false
		s.advance()
	}
}

// retire takes the child out of the tree, and stops it if it runs.
func (s *slot) retire() {
	s.retired = true
	stopTimer(s.timer)
	delete(s.branch.slots, s.spec.Key)
	s.failWaiting(s.errRetired)
	if s.current == nil {
		s.setState(stateGone)
		return
	}
	s.branch.retiring[s.spec.Key] = s
	s.stop(reasonRetired, errors.New("it was retired"))
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
