package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// incarnation is the branch's record of one generation. Other goroutines hold
// it only as a tag on their messages.
type incarnation struct {
	slot      *slot
	actor     *Ref
	link      *Link
	startedAt time.Time

	inFlight map[*call]struct{}
	trial    []*call // replays in flight, which other calls wait for
	vitals

	ending
	cause    error             // why it is stopping; nil until then
	watchers []reply[struct{}] // told when it is gone
}

func (run *incarnation) stopping() bool { return run.cause != nil }

func (s *slot) start(ctx actor.Context) {
	b := s.branch
	s.generations++
	run := &incarnation{slot: s, startedAt: b.now, inFlight: make(map[*call]struct{})}
	run.link = &Link{
		branch: b.self, tag: run, killed: make(chan struct{}), lastLife: b.now,
		logger: b.sup.logger.With().Str("kind", s.spec.Kind).Str("name", s.spec.Name).Uint32("generation", s.generations).Logger(),
	}
	s.current = run
	s.setState(stateStarting)
	run.actor = b.sup.spawn(ctx, "child", newGeneration(b.sup, s.spec, run.link))
	b.live[run.actor.pid.Id] = run
}

// stop ends the current generation. The first reason given is the one that counts.
func (s *slot) stop(reason messages.RestartReason, cause error) {
	run := s.current
	if run.stopping() {
		return
	}
	run.reason, run.cause, run.stopAt = reason, cause, s.branch.now
	run.dropPing()
	s.keepUp = len(s.leases) > 0 && restarts(reason)
	s.setState(stateStopping)
	if spendsBudget(reason) {
		run.actor.Send(stop{})
	} else {
		run.actor.Send(stop{s.policy.StopTimeout})
	}
}

// restarts reports whether a child that ends for this reason comes back by itself.
func restarts(reason messages.RestartReason) bool {
	return spendsBudget(reason) || reason == reasonPlanned
}

// restart is a restart that the owner asked for.
func (s *slot) restart() {
	if s.current != nil {
		s.stop(reasonPlanned, errors.New("a restart was requested"))
		s.current.pardoned = true
	} else {
		s.history, s.notBefore = history{}, time.Time{}
		s.setState(stateIdle)
	}
	s.keepUp, s.usedAt = true, s.branch.now
}

func (s *slot) whenGone(watcher reply[struct{}]) {
	if s.current == nil {
		watcher.send(struct{}{}, nil)
		return
	}
	s.current.watchers = append(s.current.watchers, watcher)
}

// onExit takes the result of Run.
func (s *slot) onExit(err error) {
	reason, cause := reasonCrash, err
	if permanent, ok := errors.AsType[permanentError](err); ok {
		reason, cause = reasonPermanent, permanent.error
	} else if errors.Is(err, ErrRestart) {
		reason = reasonPlanned
	} else if err == nil {
		cause = errors.New("it exited")
	}

	run := s.current
	switch {
	case !run.stopping():
		s.stop(reason, cause)
	case run.reason != reasonCrash, err == nil, errors.Is(err, context.Canceled):
	case reason == reasonCrash: // a call noticed the death first, but Run knows more about it
		if !strings.HasSuffix(run.cause.Error(), cause.Error()) {
			run.cause = fmt.Errorf("%w; %w", run.cause, cause)
		}
	default:
		run.reason, run.cause = reason, cause
		s.keepUp = s.keepUp && restarts(reason)
	}
}

// onReaped decides what becomes of the child and its calls, now that nothing of
// the generation is left.
func (s *slot) onReaped() {
	run := s.current
	lost := slices.Collect(maps.Keys(run.inFlight))
	for _, c := range slices.Concat(run.stalled, lost) {
		if c.reached {
			run.requests = append(run.requests, c.fingerprint())
		}
	}
	var next verdict
	s.history, next = s.policy.decide(s.history, run.ending, s.branch.now, rand.Float64())
	s.notBefore = next.notBefore
	s.recordEnd(next.reason)

	s.current = nil
	if s.retired {
		delete(s.branch.retiring, s.spec.Key)
		next.state = stateGone
	}
	s.setState(next.state)
	s.requeue(lost, next.reason, run.cause)
	switch {
	case s.retired:
		s.failWaiting(s.errRetired)
	case next.state != stateFailed:
	case next.reason == reasonPermanent:
		s.failWaiting(func() error { return run.cause })
	default:
		s.failWaiting(s.errFailed)
	}
	for _, watcher := range run.watchers {
		watcher.send(struct{}{}, nil)
	}
}
