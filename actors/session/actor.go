package session

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/toolkeeper-dev/toolkeeper/internal/crew"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// call is a request on its way, and the message that asks for its admission.
type call struct {
	ctx     context.Context
	tool    string
	request proto.Message
	reply   chan outcome
	started atomic.Bool // its handler was run

	id         uint64
	admittedAt time.Time
}

type outcome struct {
	result proto.Message
	err    error
}

// end never blocks; the first outcome is the one that counts.
func (c *call) end(got outcome) {
	select {
	case c.reply <- got:
	default:
	}
}

// Fail implements supervisor.Failer.
func (c *call) Fail(err error) { c.end(outcome{err: err}) }

type setMode struct{ mode messages.Mode }

// returned carries a handler's outcome. It is a Failer through its call.
type returned struct {
	*call
	outcome
}

type sessionActor struct {
	sup      *supervisor.Supervisor
	caller   *messages.Caller // replaced, never changed: running calls share it
	handler  Handler
	onClose  func()
	stopping bool
	maxCalls int
	running  map[*call]context.CancelFunc
	admitted uint64
	closing  bool
}

func (a *sessionActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		a.sup.Emit(&messages.Event{Kind: &messages.Event_SessionOpened{SessionOpened: &messages.SessionOpened{Caller: a.caller}}})
	case *call:
		a.admit(ctx, message)
	case returned:
		a.finish(message.call, message.outcome)
	case setMode:
		a.caller = proto.CloneOf(a.caller)
		a.caller.Mode = message.mode
	case supervisor.Closing:
		a.closing = true
		for _, cancel := range a.running {
			cancel()
		}
	}
	if a.closing && !a.stopping && len(a.running) == 0 {
		id := a.caller.GetSessionId()
		a.sup.Release(id)
		a.sup.Emit(&messages.Event{Kind: &messages.Event_SessionClosed{SessionClosed: &messages.SessionClosed{SessionId: id}}})
		a.stopping = true
		if a.onClose == nil {
			ctx.Stop(ctx.Self())
			return
		}
		root, self := ctx.ActorSystem().Root, ctx.Self()
		go func() { // it may block
			defer root.Stop(self)
			logger := a.sup.Logger()
			_ = supervisor.Protect(&logger, func() error { a.onClose(); return nil }) // a panic is logged
		}()
	}
}

func (a *sessionActor) admit(ctx actor.Context, c *call) {
	id := a.caller.GetSessionId()
	switch {
	case a.closing:
		c.Fail(errClosed(id))
	case c.ctx.Err() != nil:
		c.Fail(c.ctx.Err())
	case len(a.running) >= a.maxCalls:
		a.sup.Emit(&messages.Event{Kind: &messages.Event_CallRefused{CallRefused: &messages.CallRefused{
			SessionId: id, Tool: c.tool, Code: string(messages.Overloaded),
		}}})
		c.Fail(messages.Overloaded.Errorf("this session already has %d calls running; try again when some have ended", len(a.running)))
	default:
		a.run(ctx, c)
	}
}

func (a *sessionActor) run(ctx actor.Context, c *call) {
	a.admitted++
	c.id, c.admittedAt = a.admitted, time.Now()
	c.started.Store(true)
	callCtx, cancel := context.WithCancel(c.ctx)
	a.running[c] = cancel

	caller, sender, self := callerFor(c.ctx, a.caller), ctx.ActorSystem().Root, ctx.Self()
	go func() {
		crew.GrowStack()
		logger := a.sup.Logger().With().Str("session", caller.GetSessionId()).Uint64("call", c.id).Str("tool", c.tool).Logger()
		var got outcome
		panicked := supervisor.Protect(&logger, func() error {
			got.result, got.err = a.handler.Handle(supervisor.WithTool(logger.WithContext(callCtx), c.tool), caller, c.request)
			return nil
		})
		if panicked != nil {
			got.err = messages.Internal.Errorf("%v; this is a bug, and the log has its stack", panicked)
		}
		sender.Send(self, returned{c, got})
	}()
}

func (a *sessionActor) finish(c *call, got outcome) {
	a.running[c]()
	delete(a.running, c)
	id := a.caller.GetSessionId()
	if a.closing && c.ctx.Err() == nil && errors.Is(got.err, context.Canceled) {
		got.err = errClosed(id)
	}
	a.sup.Emit(&messages.Event{Kind: &messages.Event_CallEnded{CallEnded: &messages.CallEnded{
		SessionId: id, CallId: c.id, Tool: c.tool, Code: outcomeCode(got.err), Duration: durationpb.New(time.Since(c.admittedAt)),
	}}})
	c.end(got)
}

// outcomeCode is the code of a CallEnded event.
func outcomeCode(err error) string {
	switch code := messages.CodeOf(err); {
	case err == nil || code != "":
		return string(code)
	case errors.Is(err, context.Canceled):
		return "CANCELLED"
	case errors.Is(err, context.DeadlineExceeded):
		return "DEADLINE_EXCEEDED"
	default:
		return string(messages.Internal)
	}
}
