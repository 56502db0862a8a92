package supervisor

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"
)

// Spec describes a child. It must not be changed once it has been used.
type Spec struct {
	// Kind is the name of one of Options.Kinds.
	Kind string
	// Name is a label from a bounded set, such as "gopls".
	Name string
	// Key is the child's identity within its kind.
	Key string
	// Detail is for people, such as the project root.
	Detail string
	// New makes one generation of the child. It must not block.
	New func() Child
	// Policy says when it is restarted and stopped.
	Policy Policy
}

// Child is one generation of a supervised child. A panic in any of its methods
// is logged with its stack and ends the generation.
type Child interface {
	// Run starts the child and blocks until it has died, or until ctx has ended
	// and it has been stopped and reaped. To return earlier is to crash, unless
	// the error wraps ErrRestart or comes from Permanent.
	Run(ctx context.Context, link *Link) error

	// Handle answers a call. It runs concurrently, and only after Link.Warming
	// or Link.Ready. ctx has the caller's values, and ends with the caller's or
	// when the generation stops. An error is the answer, unless it wraps ErrLost
	// or ErrRestart, or the generation has begun to stop.
	Handle(ctx context.Context, request proto.Message) (proto.Message, error)

	// Ping returns nil once the child has shown that it still answers.
	Ping(ctx context.Context) error
}

var (
	// ErrLost is wrapped by Handle to say that the child is broken. It is killed,
	// and that counts as a crash.
	ErrLost = errors.New("lost the connection")

	// ErrRestart is wrapped by Run or Handle to ask for a graceful restart that
	// spends no budget. Read-only calls are replayed. A child that asks more than
	// MaxRestarts times without answering a call or staying up is crashing.
	ErrRestart = errors.New("needs a restart")
)

// Permanent marks an error from Run that no restart would cure, such as a
// missing binary. The child is failed, waiting calls end with err itself, and
// each later call tries one fresh start.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Unsent marks an ErrLost or ErrRestart from Handle as having come before the call
// could have any effect. The call then waits for the next generation, whatever it is.
func Unsent(err error) error { return unsentError{err} }

type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }
