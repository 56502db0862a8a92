package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/crew"
)

// abandonAfter is how long goroutines are waited for after a kill.
const abandonAfter = 10 * time.Second

// Messages to a generation. The branch sends nothing new after stop.
type (
	dispatch struct{ call *call }
	ping     struct {
		ctx    context.Context
		cancel context.CancelFunc
		sentAt time.Time
	}
	stop    struct{ grace time.Duration } // 0 kills at once
	abandon struct{}
)

// Reports of a generation's goroutines, which it passes on to the branch.
type (
	exited struct {
		from *incarnation
		err  error
	}
	handled struct {
		from  *incarnation
		call  *call
		value proto.Message
		err   error
	}
	pinged struct {
		from *incarnation
		ping *ping
		err  error
	}
)

// generation is the actor that owns the goroutines of one Child. It stops only
// when they have returned, so its Terminated means that the child is gone.
type generation struct {
	sup     *Supervisor
	spec    *Spec
	link    *Link
	child   Child
	ctx     context.Context // ends when the generation begins to stop
	cancel  context.CancelFunc
	calls   map[*call]context.CancelFunc
	running int
	told    bool // the branch has sent stop
	killed  bool
	timer   *time.Timer
}

func newGeneration(sup *Supervisor, spec *Spec, link *Link) *generation {
	ctx, cancel := context.WithCancel(link.logger.WithContext(context.Background()))
	return &generation{sup: sup, spec: spec, link: link, ctx: ctx, cancel: cancel, calls: make(map[*call]context.CancelFunc)}
}

func (g *generation) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		g.child = g.spec.New()
		g.launch(ctx, func() any {
			return exited{g.link.tag, Protect(&g.link.logger, func() error { return g.child.Run(g.ctx, g.link) })}
		})
	case dispatch:
		g.handle(ctx, message.call)
	case *ping:
		g.ping(ctx, message)
	case exited:
		g.returned(message)
		g.stop(ctx, 0)
	case handled:
		g.calls[message.call]()
		delete(g.calls, message.call)
		if _, unsent := errors.AsType[unsentError](message.err); unsent {
			message.call.reached = false
		}
		g.returned(message)
	case pinged:
		g.returned(message)
	case stop:
		g.told = true
		g.stop(ctx, message.grace)
	case abandon:
		g.sup.abandoned.Add(1)
		g.link.logger.Error().Int("goroutines", g.running).Int32("pid", g.link.processID()).
			Msg("abandoned a child that ignored the kill")
		ctx.Stop(ctx.Self())
	}
	if g.told && g.running == 0 {
		stopTimer(g.timer)
		ctx.Stop(ctx.Self())
	}
}

// launch runs work on a goroutine, and has its report sent to this actor.
func (g *generation) launch(ctx actor.Context, work func() any) {
	g.running++
	self := ctx.Self()
	go func() {
		crew.GrowStack()
		g.sup.system.Root.Send(self, work())
	}()
}

func (g *generation) returned(report any) {
	g.running--
	g.link.branch.Send(report)
}

func (g *generation) handle(ctx actor.Context, c *call) {
	if g.ctx.Err() != nil {
		return // it died while the call was on its way, which leaves the call unsent
	}
	c.reached = true
	callCtx, cancel := context.WithCancel(c.ctx)
	// The caller's logger names the session and the call.
	zerolog.Ctx(callCtx).Debug().Str("kind", g.spec.Kind).Str("name", g.spec.Name).Str("key", g.spec.Key).Msg("call sent to child")
	g.calls[c] = cancel
	g.launch(ctx, func() any {
		report := handled{from: g.link.tag, call: c}
		report.err = Protect(&g.link.logger, func() (err error) {
			report.value, err = g.child.Handle(callCtx, c.Message)
			return err
		})
		if _, broken := errors.AsType[panicError](report.err); broken {
			report.err = fmt.Errorf("%w: %w", ErrLost, report.err)
		}
		return report
	})
}

func (g *generation) ping(ctx actor.Context, p *ping) {
	if g.ctx.Err() != nil {
		return
	}
	g.launch(ctx, func() any {
		return pinged{g.link.tag, p, Protect(&g.link.logger, func() error { return g.child.Ping(p.ctx) })}
	})
}

// stop ends the contexts of Run and Handle, and kills the child after grace.
func (g *generation) stop(ctx actor.Context, grace time.Duration) {
	if g.killed {
		return
	}
	stopTimer(g.timer)
	if grace > 0 {
		g.timer = sendAfter(ctx, grace, stop{})
	} else {
		// Before the cancel, so that a child that wakes sees that no grace is left.
		g.killed = true
		close(g.link.killed)
		g.timer = sendAfter(ctx, abandonAfter, abandon{})
	}
	g.cancel()
	for _, cancel := range g.calls {
		cancel()
	}
}

// sendAfter has message sent to the running actor after delay.
func sendAfter(ctx actor.Context, delay time.Duration, message any) *time.Timer {
	sender, self := ctx.ActorSystem().Root, ctx.Self()
	return time.AfterFunc(delay, func() { sender.Send(self, message) })
}

func stopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}
