package supervisor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// StateLabel is a state as logs, metrics and people name it, such as "ready".
func StateLabel(state messages.ChildState) string {
	if state == stateGone {
		return "gone"
	}
	return strings.ToLower(strings.TrimPrefix(state.String(), "CHILD_STATE_"))
}

// ReasonLabel is a reason as logs, metrics and people name it, such as "crash".
func ReasonLabel(reason messages.RestartReason) string {
	return strings.ToLower(strings.TrimPrefix(reason.String(), "RESTART_REASON_"))
}

func (b *branch) status() []*messages.ChildStatus {
	var children []*messages.ChildStatus
	for _, s := range slices.AppendSeq(slices.Collect(maps.Values(b.retiring)), maps.Values(b.slots)) {
		children = append(children, s.status())
	}
	slices.SortStableFunc(children, func(x, y *messages.ChildStatus) int { return cmp.Compare(x.GetKey(), y.GetKey()) })
	return children
}

func (s *slot) status() *messages.ChildStatus {
	status := &messages.ChildStatus{
		Kind: s.spec.Kind, Name: s.spec.Name, Key: s.spec.Key, Detail: s.spec.Detail,
		State: s.state, Since: timestamppb.New(s.since), Progress: s.progress(),
		Generation: s.generations, Restarts: s.restarts,
		Pending: uint32(s.pending()), Leases: uint32(len(s.leases)),
		LastFailure: s.failure, StderrTail: s.failureTail,
	}
	if run := s.current; run != nil {
		status.Pid, status.StderrTail = run.link.processID(), run.link.stderrTail()
		status.Started = timestamppb.New(run.startedAt)
	}
	if s.branch.now.Before(s.notBefore) {
		status.NextAttempt = timestamppb.New(s.notBefore)
	}
	return status
}

func (s *slot) progress() *messages.Progress {
	if s.current == nil || s.current.stopping() {
		return nil
	}
	return s.current.link.currentProgress()
}

func (s *slot) ref() *messages.ChildRef {
	ref := &messages.ChildRef{Kind: s.spec.Kind, Name: s.spec.Name, Key: s.spec.Key, Generation: s.generations}
	if s.current != nil {
		ref.Pid = s.current.link.processID()
	}
	return ref
}

func (s *slot) setState(state messages.ChildState) {
	if state == s.state {
		return
	}
	change := &messages.ChildStateChanged{Child: s.ref(), Previous: s.state, State: state}
	s.state, s.since = state, s.branch.now
	if run := s.current; state == stateReady && run.readyAt.IsZero() {
		run.readyAt = s.since
		change.TimeToReady = durationpb.New(run.readyAt.Sub(run.startedAt))
	}
	s.branch.sup.Emit(&messages.Event{Kind: &messages.Event_StateChanged{StateChanged: change}})
}

// recordEnd notes and publishes the end of the current generation.
func (s *slot) recordEnd(reason messages.RestartReason) {
	if reason == reasonRetired {
		return
	}
	event := &messages.ChildRestarted{Child: s.ref(), Reason: reason, Cause: validText(s.current.cause.Error())}
	if restarts(reason) {
		s.restarts++
	}
	if isFailure(reason) {
		event.StderrTail = s.current.link.stderrTail()
		s.failure, s.failureTail = event.GetCause(), event.GetStderrTail()
	}
	s.branch.sup.Emit(&messages.Event{Kind: &messages.Event_Restarted{Restarted: event}})
}

func isFailure(reason messages.RestartReason) bool {
	return spendsBudget(reason) || reason == reasonPermanent
}

func (s *slot) refuse(c *call, err error) {
	s.branch.sup.Emit(&messages.Event{Kind: &messages.Event_CallRefused{CallRefused: &messages.CallRefused{
		SessionId: c.Holder, Child: s.ref(), Code: string(messages.CodeOf(err)),
	}}})
	c.Fail(err)
}
