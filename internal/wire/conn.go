// Package wire is a protobuf RPC over a pair of byte streams, such as a child's
// stdin and stdout. wire.proto describes its frames.
//
// The two ends are alike: each may call the other, and calls run concurrently.
// A call made while handling one of the peer's names that one as its parent, and
// goes to the parent's callback if it has one (see package callback).
//
// A cancelled call still ends with the peer's own answer, since the peer may
// have finished a write. Only when that answer never comes does it end in
// OUTCOME_UNKNOWN. A connection lasts until its input ends, so a process that
// serves one goes when its owner does.
package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/crew"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// MaxFrameBytes bounds what a peer can make us hold for one frame.
const MaxFrameBytes = 64 << 20

const wireVersion = messages.WireVersion_WIRE_VERSION_1

// Conn is one end of a connection. Its methods are safe for concurrent use.
type Conn struct {
	in  io.ReadCloser
	out io.Writer
	// turn is the right to write. A peer that reads slowly holds up senders, and costs no more memory.
	turn chan struct{}

	// open ends when no more frames will be read, and writing when none will be written.
	open, writing       context.Context
	hangUp, stopWriting context.CancelCauseFunc

	mu       sync.Mutex
	lastID   uint64
	outgoing map[uint64]pending
	incoming map[uint64]context.CancelFunc
	handlers sync.WaitGroup
}

// New returns a connection on which nothing moves until Serve runs.
func New(in io.ReadCloser, out io.Writer) *Conn {
	c := &Conn{
		in: in, out: out, turn: make(chan struct{}, 1),
		outgoing: map[uint64]pending{}, incoming: map[uint64]context.CancelFunc{},
	}
	c.open, c.hangUp = context.WithCancelCause(context.Background())
	c.writing, c.stopWriting = context.WithCancelCause(context.Background())
	return c
}

// Serve answers the peer until the input or ctx ends, neither of which is an
// error. It then closes the input, cancels the handlers and waits for them.
// Handlers see the values of ctx, and its zerolog logger gets their panics.
func (c *Conn) Serve(ctx context.Context, handler Handler) error {
	defer context.AfterFunc(ctx, func() { c.hangUp(io.EOF) })()
	var writer sync.WaitGroup
	writer.Go(func() {
		hello, _ := frame{kind: kindHello, body: &messages.Hello{WireVersion: wireVersion, Release: version.String()}}.encode(nil) // it is small
		c.write(hello)
	})
	// Not waited for: closing a file does not end a read that has begun.
	go func() { c.hangUp(c.read(ctx, handler)) }()

	<-c.open.Done()
	_ = c.in.Close() // nothing more is wanted from it
	c.mu.Lock()
	for _, cancel := range c.incoming {
		cancel()
	}
	c.mu.Unlock()
	c.handlers.Wait()
	c.stopWriting(nil)
	writer.Wait()
	if err := context.Cause(c.open); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// write is for the holder of the turn, and passes that on.
func (c *Conn) write(encoded []byte) {
	if _, err := c.out.Write(encoded); err != nil {
		c.hangUp(fmt.Errorf("cannot write to the peer: %w", err))
		c.stopWriting(nil)
		return
	}
	c.turn <- struct{}{}
}

// send returns nil if the frame may have reached the peer. Ctx ends only the wait for the turn.
func (c *Conn) send(ctx context.Context, f frame) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	encoded, err := f.encode((*buffer)[:0])
	if err != nil {
		return err
	}
	*buffer = encoded
	select {
	case <-c.turn:
		c.write(encoded)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.writing.Done():
		return ErrEnded
	}
}

// read never waits for the writer, or two ends with full pipes would wait for each other.
func (c *Conn) read(ctx context.Context, handler Handler) error {
	in := bufio.NewReaderSize(c.in, readBytes)
	for first := true; ; first = false {
		f, err := readFrame(in)
		if err != nil {
			return fmt.Errorf("cannot read a frame from the peer: %w", err)
		}
		if hello, _ := f.body.(*messages.Hello); first && hello.GetWireVersion() != wireVersion {
			return fmt.Errorf("the peer (release %q) speaks version %d of the wire, and toolkeeper %s speaks %d; install the same release at both ends",
				hello.GetRelease(), hello.GetWireVersion(), version.String(), wireVersion)
		}
		c.dispatch(ctx, handler, f)
	}
}

// readBytes takes most frames in one system call.
const readBytes = 16 << 10

func (c *Conn) dispatch(ctx context.Context, handler Handler, f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch f.kind {
	case kindRequest:
		if c.open.Err() != nil {
			return
		}
		if parent, waits := c.outgoing[f.parent]; waits && callback.Of(parent.ctx) != nil {
			handler = Handler(callback.Of(parent.ctx))
		}
		ctx, c.incoming[f.call] = context.WithCancel(c.callingBack(ctx, f.call))
		c.handlers.Go(func() {
			crew.GrowStack()
			c.answer(ctx, handler, f)
		})
	case kindCancel:
		if cancel := c.incoming[f.call]; cancel != nil {
			cancel()
		}
	case kindResult, kindError:
		if call, waits := c.outgoing[f.call]; waits {
			call.answered <- f
			delete(c.outgoing, f.call)
		}
	}
}
