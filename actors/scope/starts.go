package scope

import (
	"context"
	"errors"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// diedStarting is the failure of an agent that was started, and ended before it took calls.
type diedStarting struct{ error }

func (d diedStarting) Unwrap() error { return d.error }

// starts tells a crash from a scope that cannot start. It outlives the scopes' sessions.
type starts struct {
	mu sync.Mutex
	// lastWorked has the scopes in which our agent has run.
	lastWorked map[string]bool
}

// judge takes the outcome of a start, and returns what Run should. Where our agent has
// run, its death is a crash. So is one other failure, since what killed the last
// generation, such as a lack of memory, may have killed the launcher or the sandbox.
func (s *starts) judge(ctx context.Context, scope string, err error) error {
	if ctx.Err() != nil {
		return err // we stopped it
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lastWorked, ran := s.lastWorked[scope]
	if _, died := errors.AsType[diedStarting](err); ran && died {
		return err
	}
	if ran || err == nil {
		s.lastWorked[scope] = err == nil
	}
	if lastWorked {
		return err
	}
	return supervisor.Permanent(err)
}
