// Package lspwire is JSON-RPC to a language server over its stdio. Sending
// never blocks, the server's messages are handled in the order sent, and
// output that is off the specification costs one message at most.
package lspwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/rs/zerolog"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
)

// ErrClosed is in the chain of every error that means that the connection is gone.
var ErrClosed = errors.New("the connection to the server ended")

// Handler takes a request or notification from the server. It runs before any
// later message is read, so it must not wait for the server. The result of a
// notification is dropped.
type Handler func(method string, params []byte) (result any, err error)

// Conn is one connection.
type Conn struct {
	rpc     jsonrpc2.Conn
	stream  *stream
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// New returns a connection that reads from the server's stdout.
func New(stdout io.Reader, maxMessageBytes int64, log zerolog.Logger) *Conn {
	c := &Conn{stream: newStream(stdout, maxMessageBytes, log)}
	c.rpc = jsonrpc2.NewConn(c.stream, jsonrpc2.WithCodec(codec{}))
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// Start begins reading and writing, until the pipes close.
func (c *Conn) Start(stdin io.Writer, handle Handler) {
	c.rpc.Go(context.Background(), func(_ context.Context, request *jsonrpc2.Request) (any, error) {
		result, err := handle(request.Method(), request.Params())
		if err != nil && !request.IsCall() {
			if errors.Is(err, jsonrpc2.ErrMethodNotFound) {
				return nil, nil
			}
			// The library ends the connection on a notification's error.
			c.stream.log.Warn().Err(err).Str("method", request.Method()).Msg("skipped a malformed notification")
			return nil, nil
		}
		return result, err
	})
	c.running.Go(func() {
		if err := c.stream.drain(stdin); err != nil {
			c.Abandon(fmt.Errorf("%w: %w", io.EOF, err))
		}
	})
	c.running.Go(func() {
		<-c.rpc.Done()
		c.Abandon(cmp.Or(c.rpc.Err(), io.EOF))
	})
}

// Call sends a request and decodes its result. When ctx ends first, the
// request is cancelled at the server.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	// A server's last words before it exits count, so at EOF the library ends
	// just the calls that it left unanswered. Those of an abandoned one do not.
	abandoned := func() bool { return c.Err() != nil && !errors.Is(c.Err(), io.EOF) }
	defer context.AfterFunc(c.life, func() {
		if abandoned() {
			cancel()
		}
	})()

	var raw jsonrpc2.RawMessage
	err := protocol.Call(call, c.rpc, method, params, &raw)
	_, refused := errors.AsType[*jsonrpc2.Error](err)
	switch {
	case abandoned():
		return c.Err()
	case ctx.Err() != nil:
		return ctx.Err()
	case refused:
		return err
	case err != nil:
		return cmp.Or(c.Err(), fmt.Errorf("%w: %w", ErrClosed, err))
	case result == nil || len(raw) == 0:
		return nil
	}
	if err := Unmarshal(raw, result); err != nil {
		return jsonrpc2.Errorf(jsonrpc2.ParseError, "its reply is malformed: %v", err)
	}
	return nil
}

// Notify queues a notification. A broken connection shows at the next Call.
func (c *Conn) Notify(method string, params any) {
	if err := c.rpc.Notify(context.Background(), method, params); err != nil {
		c.Abandon(cmp.Or(c.rpc.Err(), err))
	}
}

// Abandon ends every call, now and later, with this cause. The first cause is
// kept; io.EOF means that the server closed a pipe.
func (c *Conn) Abandon(cause error) { c.end(fmt.Errorf("%w: %w", ErrClosed, cause)) }

// Done is closed once the connection is of no further use.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err says why Done is closed, and is nil until then.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Wait returns when the connection's goroutines have ended, which takes the
// pipes being closed.
func (c *Conn) Wait() { c.running.Wait() }

// codec encodes with the protocol package, which knows LSP's unions. Results
// stay raw, to be decoded leniently by Call.
type codec struct{ jsonrpc2.JSONCodec }

func (codec) Marshal(v any) ([]byte, error) { return protocol.Marshal(v) }
