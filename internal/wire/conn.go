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

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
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
	// outbox has no room, so a peer that reads slowly holds up senders and costs no memory.
	outbox chan *messages.Frame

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
		in: in, out: out, outbox: make(chan *messages.Frame),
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
		c.hangUp(c.write())
		c.stopWriting(nil)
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

func (c *Conn) write() error {
	frame := &messages.Frame{Kind: &messages.Frame_Hello{Hello: &messages.Hello{WireVersion: wireVersion, Release: version.String()}}}
	out := bufio.NewWriter(c.out)
	for {
		_, err := protodelim.MarshalTo(out, frame)
		if err := errors.Join(err, out.Flush()); err != nil {
			return fmt.Errorf("cannot write to the peer: %w", err)
		}
		select {
		case frame = <-c.outbox:
		case <-c.writing.Done():
			return nil
		}
	}
}

// send reports whether the frame is on its way.
func (c *Conn) send(ctx context.Context, frame *messages.Frame) bool {
	select {
	case c.outbox <- frame:
		return true
	case <-ctx.Done():
	case <-c.writing.Done():
	}
	return false
}

// read never waits for the writer, or two ends with full pipes would wait for each other.
func (c *Conn) read(ctx context.Context, handler Handler) error {
	in := bufio.NewReader(c.in)
	for first := true; ; first = false {
		frame := &messages.Frame{}
		if err := (protodelim.UnmarshalOptions{MaxSize: MaxFrameBytes}).UnmarshalFrom(in, frame); err != nil {
			return fmt.Errorf("cannot read a frame from the peer: %w", err)
		}
		if hello := frame.GetHello(); first && hello.GetWireVersion() != wireVersion {
			return fmt.Errorf("the peer (release %q) speaks version %d of the wire, and toolkeeper %s speaks %d; install the same release at both ends",
				hello.GetRelease(), hello.GetWireVersion(), version.String(), wireVersion)
		}
		c.dispatch(ctx, handler, frame)
	}
}

func (c *Conn) dispatch(ctx context.Context, handler Handler, frame *messages.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := frame.GetCallId()
	switch kind := frame.GetKind().(type) {
	case *messages.Frame_Request:
		if c.open.Err() == nil {
			if parent, waits := c.outgoing[kind.Request.GetParentCallId()]; waits && callback.Of(parent.ctx) != nil {
				handler = Handler(callback.Of(parent.ctx))
			}
			ctx, c.incoming[id] = context.WithCancel(c.callingBack(ctx, id))
			c.handlers.Go(func() { c.answer(ctx, handler, id, kind.Request) })
		}
	case *messages.Frame_Cancel:
		if cancel := c.incoming[id]; cancel != nil {
			cancel()
		}
	case *messages.Frame_Result, *messages.Frame_Error:
		if call, waits := c.outgoing[id]; waits {
			call.answered <- frame
			delete(c.outgoing, id)
		}
	}
}

// fits refuses a frame at which the peer would hang up.
func fits(frame *messages.Frame) error {
	if size := proto.Size(frame); size > MaxFrameBytes {
		return messages.InvalidArgument.Errorf("the message has %d bytes, and the limit is %d; ask for less at once", size, MaxFrameBytes)
	}
	return nil
}
