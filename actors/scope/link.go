package scope

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// peer is the far end of a link: a process of ours, or a socket.
type peer interface {
	Stdin() io.WriteCloser
	Stdout() io.Reader
	Done() <-chan struct{}
	Err() error
	Close()
}

// socketPeer has no process to wait for.
type socketPeer struct{ conn net.Conn }

func (s socketPeer) Stdin() io.WriteCloser { return s.conn }
func (s socketPeer) Stdout() io.Reader     { return s.conn }
func (s socketPeer) Close()                { s.conn.Close() }
func (socketPeer) Err() error              { return errors.New("the connection ended") }

func (socketPeer) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

// agentLink is the wire to one process of our agent.
type agentLink struct {
	process peer
	conn    *wire.Conn
	// ended is closed when the wire has, and err then says why if it broke.
	ended chan struct{}
	err   error
}

func connect(process peer, handler wire.Handler) *agentLink {
	a := &agentLink{process: process, conn: wire.New(closer{process}, process.Stdin()), ended: make(chan struct{})}
	go func() {
		defer close(a.ended)
		a.err = a.conn.Serve(context.Background(), handler)
	}()
	return a
}

// closer ends the agent's input with the wire, which frees a write that it is not reading.
type closer struct{ peer }

func (c closer) Read(p []byte) (int, error) { return c.Stdout().Read(p) }
func (c closer) Close() error               { return c.Stdin().Close() }

// attend returns when the agent has died or, once ctx has ended, has been stopped.
func (a *agentLink) attend(ctx context.Context, link *supervisor.Link) error {
	select {
	case <-a.ended:
	case <-ctx.Done():
	}
	a.process.Stdin().Close() // it then ends its commands, politely at first
	select {
	case <-a.process.Done():
	case <-link.Killed():
	case <-a.broken():
	}
	a.close()
	return cmp.Or(a.err, a.process.Err(), errors.New("it exited"))
}

// broken is closed if the agent wrote something that is not the wire, and so cannot be relied on to exit.
func (a *agentLink) broken() <-chan struct{} {
	select {
	case <-a.ended:
		if a.err != nil {
			return a.ended
		}
	default:
	}
	return nil
}

func (a *agentLink) close() {
	a.process.Close()
	<-a.ended
}

// Ping implements supervisor.Child.
func (a *agentLink) Ping(ctx context.Context) error {
	return a.conn.Call(ctx, &messages.Done{}, &messages.Done{})
}

// do tells the loss of the agent from its answers.
func (a *agentLink) do(ctx context.Context, request proto.Message) (proto.Message, error) {
	if !repeatable(request) {
		// A write to a pipe can succeed after its reader has died. Asking first keeps a
		// death between two calls from leaving the second one's outcome unknown.
		if _, err := a.do(ctx, &messages.Done{}); err != nil {
			return nil, supervisor.Unsent(err)
		}
		var done context.CancelFunc
		ctx, done = commit(ctx)
		defer done()
	}
	result, err := a.conn.Do(ctx, request)
	if isLoss(ctx, err) {
		return nil, fmt.Errorf("%w to the agent", supervisor.ErrLost)
	}
	return result, err
}

func isLoss(ctx context.Context, err error) bool {
	return (errors.Is(err, wire.ErrEnded) || errors.Is(err, wire.ErrUnanswered)) && ctx.Err() == nil
}

// streamsOnly passes on the callbacks of a stream. An agent may ask its caller nothing else.
func streamsOnly(ctx context.Context) callback.Func {
	callers := callback.Of(ctx)
	return func(ctx context.Context, request proto.Message) (proto.Message, error) {
		switch request.(type) {
		case *messages.Output, *messages.InputRequest, *messages.FsChanges:
			if callers != nil {
				return callers(ctx, request)
			}
		}
		return refuse(ctx, request)
	}
}

func refuse(_ context.Context, request proto.Message) (proto.Message, error) {
	return nil, messages.InvalidArgument.Errorf("the caller takes no %s", proto.MessageName(request).Name())
}
