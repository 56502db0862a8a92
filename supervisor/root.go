package supervisor

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"
)

// Closing asks an actor to finish its work and then stop itself.
type Closing struct{}

// killAll follows Closing when the deadline of a shutdown has passed.
type killAll struct{}

// root spawns the branches, and closes them one after another.
type root struct {
	sup     *Supervisor
	grown   chan struct{} // closed once the branches exist
	open    []*Ref        // the last is closed first
	closing bool
}

func (r *root) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		r.grow(ctx)
	case Closing:
		r.closing = true
	case killAll:
		for _, branch := range r.open {
			branch.Send(Closing{})
			branch.Send(killAll{})
		}
	case *actor.Terminated:
		r.open = slices.DeleteFunc(r.open, func(branch *Ref) bool { return branch.pid.Equal(message.Who) })
	}
	if len(r.open) == 0 {
		ctx.Stop(ctx.Self())
	} else if r.closing {
		r.open[len(r.open)-1].Send(Closing{})
	}
}

func (r *root) grow(ctx actor.Context) {
	defer close(r.grown)
	for _, kind := range r.sup.kinds {
		b := newBranch(r.sup, kind)
		b.self = r.sup.spawn(ctx, kind.Name, b)
		r.sup.branches[kind.Name] = b.self
		r.open = append(r.open, b.self)
	}
	r.sup.sessions = r.sup.spawn(ctx, "sessions", newSessions(r.sup))
	r.open = append(r.open, r.sup.sessions)
}
