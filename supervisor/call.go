package supervisor

import (
	"cmp"
	"context"
	"hash/fnv"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
)

// Request is a call to a child.
type Request struct {
	// Message is given to Handle. It must not be changed afterwards, since a
	// cancelled handler may outlast Call.
	Message proto.Message
	// Holder, if set, takes a lease on the child until Release. It is a session id.
	Holder string
	// ReadOnly says that the call may be replayed after a restart.
	ReadOnly bool
}

// Call sends a request to the child that spec describes, starting it if need
// be. The first Spec seen for a key is kept until the child is forgotten. When
// ctx ends, Call returns ctx.Err() at once, and the handler's context ends too.
func (s *Supervisor) Call(ctx context.Context, spec *Spec, request Request) (proto.Message, error) {
	branch, err := s.branchFor(spec)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &call{Request: request, spec: spec, reply: newReply[proto.Message]()}
	c.ctx = context.WithValue(ctx, callKey{}, c)
	report := reporterOf(ctx)
	if report != nil {
		c.progress.filled = make(chan struct{}, 1)
		c.ctx = context.WithValue(c.ctx, progressKey{}, c.progress.put)
	}
	branch.Send(c)
	for {
		select {
		case <-c.progress.filled:
			c.progress.deliver(report)
		case got := <-c.reply:
			c.progress.deliver(report)
			if got.err != nil {
				return nil, cmp.Or(ctx.Err(), got.err)
			}
			return got.value, nil
		case <-ctx.Done():
			branch.Send(withdrawn{c})
			if value, err := c.orElse(ctx.Err()); err == nil {
				return value, nil
			}
			return nil, ctx.Err()
		case <-branch.Done():
			return c.orElse(errShutDown())
		}
	}
}

// ForbidReplay is called from Handle when a read-only call is about to have a
// side effect. If the generation ends after it, the call ends in OUTCOME_UNKNOWN.
func ForbidReplay(ctx context.Context) {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		c.forbidden.Store(true)
	}
}

type callKey struct{}

// maxReplays is how often a call is sent again after failures that it may have caused.
const maxReplays = 2

// call is a request on its way, and the message that asks a branch to admit it.
type call struct {
	Request
	reply[proto.Message]
	ctx       context.Context
	spec      *Spec
	progress  progressBox
	forbidden atomic.Bool

	// reached says that Handle was given the call. The generation sets it, and
	// the branch reads it only after that generation has terminated.
	reached bool

	// The rest belongs to the branch.
	slot         *slot
	order        uint64
	dispatchedAt time.Time
	replays      int
	askedRestart bool // its Handle returned ErrRestart
	expired      bool // its end without an answer has been counted
}

func (c *call) replayable() bool { return c.ReadOnly && !c.forbidden.Load() }

// fingerprint is the same for equal requests.
func (c *call) fingerprint() uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(proto.MessageName(c.Message)))
	// A request that cannot be encoded is known by its type and what was written.
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(c.Message)
	hash.Write(encoded)
	return hash.Sum64()
}
