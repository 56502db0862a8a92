package wire

import (
	"context"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// cancelGrace is how long a peer has to answer a call that was cancelled.
const cancelGrace = 5 * time.Second

// These are the connection's own failures, as against the peer's answers.
var (
	ErrEnded      = messages.Closed.Errorf("the connection has ended")
	ErrUnanswered = messages.OutcomeUnknown.Errorf("the peer never answered; check the call's effect before you repeat it")
)

// Handler answers the peer's calls, concurrently. Its context ends when the
// peer cancels or hangs up. An error without a code, or a panic, is INTERNAL.
type Handler func(ctx context.Context, request proto.Message) (proto.Message, error)

// parentKey names its connection, since a handler of one may call on another.
type parentKey struct{ *Conn }

// pending is a call of ours that has no answer yet.
type pending struct {
	answered chan *messages.Frame
	// ctx is the caller's, and may hold a callback.
	ctx context.Context
}

// Call sends request and fills in reply. The peer's errors keep their codes.
// CLOSED, or ctx's own error, says that the request was never sent.
func (c *Conn) Call(ctx context.Context, request, reply proto.Message) error {
	result, err := c.call(ctx, request)
	if err != nil {
		return err
	}
	return result.UnmarshalTo(reply)
}

// Do is Call for a reply of any type.
func (c *Conn) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	result, err := c.call(ctx, request)
	if err != nil {
		return nil, err
	}
	return result.UnmarshalNew()
}

func (c *Conn) call(ctx context.Context, request proto.Message) (*anypb.Any, error) {
	body, err := anypb.New(request)
	if err != nil {
		return nil, err
	}
	id, answered := c.expect(ctx)
	defer c.forget(id)
	parent, _ := ctx.Value(parentKey{c}).(uint64)
	frame := &messages.Frame{CallId: id, Kind: &messages.Frame_Request{Request: &messages.Request{Body: body, ParentCallId: parent}}}
	if err := fits(frame); err != nil {
		return nil, err
	}
	if ctx.Err() != nil || c.open.Err() != nil || !c.send(ctx, frame) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, ErrEnded
	}
	switch answer := c.await(ctx, id, answered); {
	case answer == nil:
		return nil, ErrUnanswered
	case answer.GetError() != nil:
		return nil, answer.GetError()
	default:
		return answer.GetResult(), nil
	}
}

func (c *Conn) expect(ctx context.Context) (uint64, chan *messages.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.outgoing[c.lastID] = pending{make(chan *messages.Frame, 1), ctx}
	return c.lastID, c.outgoing[c.lastID].answered
}

// callingBack makes a handler's callbacks into calls on behalf of the peer's call.
func (c *Conn) callingBack(ctx context.Context, id uint64) context.Context {
	return callback.With(context.WithValue(ctx, parentKey{c}, id), func(ctx context.Context, request proto.Message) (proto.Message, error) {
		return c.Do(context.WithValue(ctx, parentKey{c}, id), request)
	})
}

func (c *Conn) forget(id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.outgoing, id)
}

// await returns nil if no answer will come.
func (c *Conn) await(ctx context.Context, id uint64, answered chan *messages.Frame) *messages.Frame {
	select {
	case answer := <-answered:
		return answer
	case <-c.open.Done():
	case <-ctx.Done():
		grace, stop := context.WithTimeout(c.open, cancelGrace)
		defer stop()
		c.send(grace, &messages.Frame{CallId: id, Kind: &messages.Frame_Cancel{Cancel: &messages.Cancel{}}})
		select {
		case answer := <-answered:
			return answer
		case <-grace.Done():
		}
	}
	select {
	case answer := <-answered: // it came just before the end
		return answer
	default:
		return nil
	}
}

func (c *Conn) answer(ctx context.Context, handler Handler, id uint64, request *messages.Request) {
	frame := &messages.Frame{CallId: id}
	err := supervisor.Protect(zerolog.Ctx(ctx), func() error {
		body, err := request.GetBody().UnmarshalNew()
		if err != nil {
			return messages.InvalidArgument.Errorf("cannot decode a %.200q: %v", request.GetBody().GetTypeUrl(), err)
		}
		reply, err := handler(ctx, body)
		if err != nil {
			return err
		}
		result, err := anypb.New(reply)
		if err != nil {
			return err
		}
		frame.Kind = &messages.Frame_Result{Result: result}
		return fits(frame)
	})
	if err != nil {
		frame.Kind = &messages.Frame_Error{Error: Coded(err)}
	}
	c.mu.Lock()
	if cancel := c.incoming[id]; cancel != nil { // a faulty peer may use an id twice
		cancel()
	}
	delete(c.incoming, id)
	c.mu.Unlock()
	c.send(context.Background(), frame)
}

// Coded returns an error in the form that can be sent, whatever file names are in it.
func Coded(err error) *messages.Error {
	coded := messages.AsError(err)
	return &messages.Error{Code: coded.GetCode(), Message: strings.ToValidUTF8(coded.GetMessage(), "\uFFFD")}
}
