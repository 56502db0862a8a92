package lsp

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Guard is a host's say in the writes of one call.
type Guard interface {
	// Admit refuses a plan, or returns the mode in force now: the user may have
	// changed it while a server worked on the plan.
	Admit(ctx context.Context, plan *messages.EditPlan) (messages.Mode, error)
	// Committed is told that all of the plan is on disk.
	Committed(ctx context.Context, plan *messages.EditPlan)
}

type guardKey struct{}

// WithGuard returns a context whose calls write only what guard admits.
func WithGuard(ctx context.Context, guard Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// write commits a plan, under the call's Guard if it has one.
func (r request) write(ctx context.Context, plan *messages.EditPlan) (err error) {
	guard, guarded := ctx.Value(guardKey{}).(Guard)
	if !guarded {
		return r.env.Commit(ctx, plan, r.caller)
	}
	caller := proto.CloneOf(r.caller)
	if caller.Mode, err = guard.Admit(ctx, plan); err != nil {
		return err
	}
	if err := r.env.Commit(ctx, plan, caller); err != nil {
		return err
	}
	guard.Committed(context.WithoutCancel(ctx), plan)
	return nil
}
