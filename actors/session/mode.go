package session

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

type modeKey struct{}

// WithMode returns a context whose calls run in this mode, whatever the
// session's is. Unlike SetMode, it cannot reach a call that overlaps them.
func WithMode(ctx context.Context, mode messages.Mode) context.Context {
	return context.WithValue(ctx, modeKey{}, mode)
}

// callerFor returns the session's Caller in the mode that ctx asks for.
func callerFor(ctx context.Context, caller *messages.Caller) *messages.Caller {
	if mode, asked := ctx.Value(modeKey{}).(messages.Mode); asked && mode != caller.GetMode() {
		caller = proto.CloneOf(caller)
		caller.Mode = mode
	}
	return caller
}
