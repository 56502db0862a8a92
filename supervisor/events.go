package supervisor

import (
	"context"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Emit stamps an event that has no time, logs it and gives it to Options.OnEvent.
func (s *Supervisor) Emit(event *messages.Event) {
	if event.GetTime() == nil {
		event.Time = timestamppb.Now()
	}
	s.log(event)
	if s.onEvent != nil {
		// A panic in the hook is logged, and must not cut a change of state short.
		_ = Protect(&s.logger, func() error { s.onEvent(event); return nil })
	}
}

// log leaves out a child's standard error, which may quote files or tokens.
func (s *Supervisor) log(event *messages.Event) {
	switch e := event.GetKind().(type) {
	case *messages.Event_StateChanged:
		level := zerolog.DebugLevel
		if e.StateChanged.GetState() == stateFailed {
			level = zerolog.WarnLevel
		}
		withChild(s.logger.WithLevel(level), e.StateChanged.GetChild()).
			Str("previous", StateLabel(e.StateChanged.GetPrevious())).Str("state", StateLabel(e.StateChanged.GetState())).
			Msg("child changed state")
	case *messages.Event_Restarted:
		level := zerolog.InfoLevel
		if isFailure(e.Restarted.GetReason()) {
			level = zerolog.WarnLevel
		}
		withChild(s.logger.WithLevel(level), e.Restarted.GetChild()).
			Str("reason", ReasonLabel(e.Restarted.GetReason())).Str("cause", e.Restarted.GetCause()).Msg("child stopped")
	case *messages.Event_CallEnded:
		s.logger.Debug().Str("session", e.CallEnded.GetSessionId()).Uint64("call", e.CallEnded.GetCallId()).
			Str("tool", e.CallEnded.GetTool()).Str("code", e.CallEnded.GetCode()).
			Dur("duration", e.CallEnded.GetDuration().AsDuration()).Msg("call ended")
	case *messages.Event_CallRefused:
		// Debug, because refusals come in floods and each caller is told anyway.
		withChild(s.logger.Debug(), e.CallRefused.GetChild()).Str("session", e.CallRefused.GetSessionId()).
			Str("tool", e.CallRefused.GetTool()).Str("code", e.CallRefused.GetCode()).Msg("call refused")
	case *messages.Event_SessionOpened:
		caller := e.SessionOpened.GetCaller()
		s.logger.Debug().Str("session", caller.GetSessionId()).Str("workspace", caller.GetWorkspace()).Msg("session opened")
	case *messages.Event_SessionClosed:
		s.logger.Debug().Str("session", e.SessionClosed.GetSessionId()).Msg("session closed")
	}
}

func withChild(line *zerolog.Event, child *messages.ChildRef) *zerolog.Event {
	if child == nil {
		return line
	}
	return line.Str("kind", child.GetKind()).Str("name", child.GetName()).Str("key", child.GetKey()).
		Uint32("generation", child.GetGeneration())
}

type toolKey struct{}

// WithTool notes the name under which a call's events are emitted, for a handler that passes the call on.
func WithTool(ctx context.Context, tool string) context.Context {
	return context.WithValue(ctx, toolKey{}, tool)
}

// ToolOf returns that name, or "".
func ToolOf(ctx context.Context) string {
	tool, _ := ctx.Value(toolKey{}).(string)
	return tool
}
