package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxStalled calls in a row mean that a child spins, though it may answer pings.
const maxStalled = 3

// vitals is the evidence that a generation works.
type vitals struct {
	workedAt  time.Time // its last answer or progress
	pongAt    time.Time
	owedSince time.Time // the first dispatch since it last owed no answer
	ping      *ping     // the one that is out
	stalled   []*call   // those that ran into their deadline since workedAt
}

// livedAt is the last sign of life. An answer to a ping is none: it shows that
// the child listens, but not that it is getting anywhere.
func (run *incarnation) livedAt() time.Time { return latest(run.link.aliveAt(), run.workedAt) }

func (run *incarnation) heardAt() time.Time { return latest(run.livedAt(), run.pongAt) }

// checkHealth pings a quiet child, and returns a cause if it is cold or hung.
func (s *slot) checkHealth() (messages.RestartReason, error) {
	run, p := s.current, &s.policy
	if s.state != stateReady && s.due(run.livedAt().Add(p.ColdAfter)) {
		return reasonCold, fmt.Errorf("it gave no sign of life for %s while %s", p.ColdAfter, StateLabel(s.state))
	}
	heard, busy := run.heardAt(), len(run.inFlight) > 0
	switch {
	case run.ping == nil && busy && s.due(latest(run.owedSince, heard).Add(p.PingAfter)):
		run.ping = &ping{sentAt: s.branch.now}
		run.ping.ctx, run.ping.cancel = context.WithCancel(context.Background())
		run.actor.Send(run.ping)
	case run.ping != nil && !busy && heard.After(run.ping.sentAt):
		run.dropPing()
	}
	if run.ping != nil && s.due(latest(run.ping.sentAt, heard).Add(p.HungAfter)) {
		return reasonHung, fmt.Errorf("it did not answer a ping for %s", p.HungAfter)
	}
	return 0, nil
}

func (run *incarnation) dropPing() {
	if run.ping != nil {
		run.ping.cancel()
		run.ping = nil
	}
}

func (s *slot) onPinged(err error) {
	s.current.dropPing()
	switch {
	case err == nil:
		s.current.pongAt = s.branch.now
	case errors.Is(err, ErrLost):
		s.stop(reasonCrash, err)
	default:
		s.stop(reasonHung, fmt.Errorf("a ping failed: %w", err))
	}
}

func (s *slot) onAnswer() {
	run := s.current
	run.answered, run.workedAt, run.stalled = true, s.branch.now, nil
	run.dropPing()
	if len(run.inFlight) == 1 {
		run.owedSince = time.Time{}
	}
}

func (s *slot) onProgress() {
	run := s.current
	run.workedAt, run.stalled = s.branch.now, nil
	progress := run.link.takeProgress()
	if progress == nil {
		return
	}
	for _, c := range s.waiting {
		c.progress.put(progress)
	}
	for c := range run.inFlight {
		c.progress.put(progress)
	}
}

// onExpired counts a call in flight that ended without an answer. Its caller
// and its handler may both report that.
func (s *slot) onExpired(c *call, why error) {
	run := s.current
	if c.expired {
		return
	}
	c.expired = true
	silence := s.branch.now.Sub(latest(c.dispatchedAt, run.workedAt))
	if !errors.Is(why, context.DeadlineExceeded) || silence < s.policy.HungAfter {
		return
	}
	if run.stalled = append(run.stalled, c); len(run.stalled) >= maxStalled {
		s.stop(reasonHung, fmt.Errorf("%d calls in a row ran into their deadline", maxStalled))
	}
}
