package edit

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

// GuardOf returns the call's Guard, or nil.
func GuardOf(ctx context.Context) Guard {
	guard, _ := ctx.Value(guardKey{}).(Guard)
	return guard
}

// Committer writes all of a plan or none of it, if the caller's mode allows.
type Committer interface {
	Commit(ctx context.Context, plan *messages.EditPlan, caller *messages.Caller) error
}

// Write commits a plan, under the call's Guard if it has one.
func Write(ctx context.Context, to Committer, plan *messages.EditPlan, caller *messages.Caller) (err error) {
	guard := GuardOf(ctx)
	if guard == nil {
		return to.Commit(ctx, plan, caller)
	}
	caller = proto.CloneOf(caller)
	if caller.Mode, err = guard.Admit(ctx, plan); err != nil {
		return err
	}
	if err := to.Commit(ctx, plan, caller); err != nil {
		return err
	}
	guard.Committed(context.WithoutCancel(ctx), plan)
	return nil
}
