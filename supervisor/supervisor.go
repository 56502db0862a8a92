package supervisor

import (
	"context"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Options configures a Supervisor.
type Options struct {
	// Logger gets events and panics. The zero value logs nothing.
	Logger zerolog.Logger
	// OnEvent, if set, gets every event. It is called from actors, concurrently,
	// and must neither block nor change the event.
	OnEvent func(*messages.Event)
	// Kinds are the branches of the tree. They are stopped in reverse order, so a
	// kind may use those before it.
	Kinds []Kind
}

// Kind is a branch of the tree.
type Kind struct {
	// Name is what Spec.Kind refers to. It must be unique.
	Name string
	// MaxLive caps the children that run at once; 0 is no cap. A call that needs
	// one more evicts the least recently used child with no pending calls, or waits.
	MaxLive int
}

// Supervisor is a supervision tree. Its methods are safe for concurrent use.
type Supervisor struct {
	logger  zerolog.Logger
	onEvent func(*messages.Event)
	kinds   []Kind
	system  *actor.ActorSystem

	// These do not change after New.
	root     *Ref
	sessions *Ref
	branches map[string]*Ref

	actors    atomic.Int64
	abandoned atomic.Int64 // actors that stopped with goroutines still running
}

// New starts an empty tree. Shutdown ends it.
func New(options Options) *Supervisor {
	s := &Supervisor{
		logger:   options.Logger,
		onEvent:  options.OnEvent,
		kinds:    append([]Kind(nil), options.Kinds...),
		system:   newActorSystem(options.Logger),
		branches: make(map[string]*Ref),
	}
	r := &root{sup: s, grown: make(chan struct{})}
	s.root = s.spawn(s.system.Root, "root", r)
	<-r.grown
	return s
}

// Start leases a child to holder and starts it ahead of its first call. It does
// not wait, and evicts nobody: at MaxLive, the child starts when there is room.
func (s *Supervisor) Start(spec *Spec, holder string) {
	branch, err := s.branchFor(spec)
	if err != nil {
		s.logger.Error().Err(err).Msg("cannot start a child")
		return
	}
	branch.Send(startChild{spec, holder})
}

// Release ends all of holder's leases.
func (s *Supervisor) Release(holder string) {
	for _, branch := range s.branches {
		branch.Send(release{holder})
	}
}

// Restart stops a child gracefully, clears its failures and starts it again. It
// returns once the old generation is gone.
func (s *Supervisor) Restart(ctx context.Context, kind, key string) error {
	branch, err := s.branchNamed(kind)
	if err != nil {
		return err
	}
	message := restartChild{newReply[struct{}](), key}
	_, err = message.ask(ctx, branch, message)
	return err
}

// Retire stops a child gracefully and forgets it and its leases, so that the
// next call's Spec is used. Its pending calls end in CLOSED, or OUTCOME_UNKNOWN
// if they may have had an effect. It returns once the child is gone.
func (s *Supervisor) Retire(ctx context.Context, kind, key string) error {
	branch, err := s.branchNamed(kind)
	if err != nil {
		return err
	}
	message := retireChild{newReply[struct{}](), key}
	_, err = message.ask(ctx, branch, message)
	return err
}

// Status describes every child, in the order of Options.Kinds and then by key.
func (s *Supervisor) Status(ctx context.Context) ([]*messages.ChildStatus, error) {
	var all []*messages.ChildStatus
	for _, kind := range s.kinds {
		message := listChildren{newReply[[]*messages.ChildStatus]()}
		children, err := message.ask(ctx, s.branches[kind.Name], message)
		if err != nil {
			return nil, err
		}
		all = append(all, children...)
	}
	return all, nil
}

// Shutdown closes the hosted actors, then stops the kinds in reverse order.
// Calls end in CLOSED. When ctx ends, all that is left is killed at once.
// Either way it returns when the tree is gone, with an error only if goroutines
// had to be abandoned. It may be called again, and concurrently.
func (s *Supervisor) Shutdown(ctx context.Context) error {
	before := s.abandoned.Load()
	s.root.Send(Closing{})
	select {
	case <-s.root.Done():
	case <-ctx.Done():
		s.root.Send(killAll{})
		<-s.root.Done()
	}
	if stuck := s.abandoned.Load() - before; stuck > 0 {
		return messages.Internal.Errorf("%d children or sessions ignored the kill and were abandoned; the log names them", stuck)
	}
	return nil
}

// Logger returns Options.Logger.
func (s *Supervisor) Logger() zerolog.Logger { return s.logger }

// LiveActors counts the actors in the tree, which is 0 after Shutdown. An idle
// actor holds no goroutine, so a goroutine leak check would miss it.
func (s *Supervisor) LiveActors() int { return int(s.actors.Load()) }

func (s *Supervisor) branchFor(spec *Spec) (*Ref, error) {
	if spec == nil || spec.New == nil {
		return nil, messages.InvalidArgument.Errorf("a child needs a Spec with a New function")
	}
	return s.branchNamed(spec.Kind)
}

func (s *Supervisor) branchNamed(kind string) (*Ref, error) {
	branch, ok := s.branches[kind]
	if !ok {
		return nil, messages.InvalidArgument.Errorf("this tree has no kind %q; use one that is in Options.Kinds", kind)
	}
	return branch, nil
}
