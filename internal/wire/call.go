package wire

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"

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
	answered chan frame
	// ctx is the caller's, and may hold a callback.
	ctx context.Context
}

// Call sends request and fills in reply. The peer's errors keep their codes.
// CLOSED, or ctx's own error, says that the request was never sent.
func (c *Conn) Call(ctx context.Context, request, reply proto.Message) error {
	result, err := c.Do(ctx, request)
	if err != nil {
		return err
	}
	if got, want := proto.MessageName(result), proto.MessageName(reply); got != want {
		return messages.Internal.Errorf("the peer answered with a %s where a %s belongs", got, want)
	}
	proto.Reset(reply)
	proto.Merge(reply, result)
	return nil
}

// Do is Call for a reply of any type.
func (c *Conn) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	} else if c.open.Err() != nil {
		return nil, ErrEnded
	}
	id, answered := c.expect(ctx)
	defer c.forget(id)
	parent, _ := ctx.Value(parentKey{c}).(uint64)
	if err := c.send(ctx, frame{call: id, parent: parent, kind: kindRequest, body: request}); err != nil {
		return nil, err
	}
	switch answer := c.await(ctx, id, answered); answer.kind {
	case kindResult:
		return answer.body, answer.bad
	case kindError:
		return nil, answer.body.(*messages.Error)
	}
	return nil, ErrUnanswered
}

func (c *Conn) expect(ctx context.Context) (uint64, chan frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.outgoing[c.lastID] = pending{make(chan frame, 1), ctx}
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

// await returns the zero frame if no answer will come.
func (c *Conn) await(ctx context.Context, id uint64, answered chan frame) frame {
	select {
	case answer := <-answered:
		return answer
	case <-c.open.Done():
	case <-ctx.Done():
		grace, stop := context.WithTimeout(c.open, cancelGrace)
		defer stop()
		_ = c.send(grace, frame{call: id, kind: kindCancel}) // the wait below ends then too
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
		return frame{}
	}
}

func (c *Conn) answer(ctx context.Context, handler Handler, request frame) {
	reply, err := frame{call: request.call, kind: kindResult}, request.bad
	if err == nil {
		err = supervisor.Protect(zerolog.Ctx(ctx), func() (err error) {
			if reply.body, err = handler(ctx, request.body); err == nil && reply.body == nil {
				err = errors.New("the handler gave no answer")
			}
			return err
		})
	}
	c.mu.Lock()
	if cancel := c.incoming[request.call]; cancel != nil { // a faulty peer may use an id twice
		cancel()
	}
	delete(c.incoming, request.call)
	c.mu.Unlock()
	if err == nil {
		err = c.send(context.Background(), reply)
	}
	if err != nil {
		_ = c.send(context.Background(), frame{call: request.call, kind: kindError, body: Coded(err)}) // there is nobody else to tell
	}
}

// Coded returns an error in the form that can be sent, whatever file names are in it.
func Coded(err error) *messages.Error {
	coded := messages.AsError(err)
	return &messages.Error{Code: coded.GetCode(), Message: strings.ToValidUTF8(coded.GetMessage(), "\uFFFD")}
}
