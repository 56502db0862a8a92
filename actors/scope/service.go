// Package scope runs a session's commands and file work in its scope.
//
// On this machine the supervisor's child is a cell: our agent, in a sandbox for one
// workspace and mode (see package agent). For another machine it is a site: our
// agent there, which holds a tree with the cells and language servers of one
// workspace, and to which the session's requests are forwarded whole.
package scope

import (
	"context"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const (
	// Kind is the supervisor's branch for scopes.
	Kind = "scope"
	// Local is the scope on this machine.
	Local = "local"
	// shared names the child that leads to the shared tree.
	shared = "shared"
)

// IsRemote reports whether a caller's scope is on another machine.
func IsRemote(caller *messages.Caller) bool {
	return caller.GetScope() != "" && caller.GetScope() != Local
}

// Targets returns the way to a remote scope's machine.
type Targets func(c *config.Scope, scope string) (launch.Target, error)

// Dialer connects to the shared tree, starting it if need be.
type Dialer func(ctx context.Context) (net.Conn, error)

// Service holds the scopes that sessions share. It is safe for concurrent use.
type Service struct {
	supervisor *supervisor.Supervisor
	config     atomic.Pointer[config.Config]
	cacheDir   string
	targets    Targets
	dial       Dialer
	swept      sync.Once
	starts     starts

	mu     sync.Mutex
	places map[address]*place
}

// address has no mode for a site, which holds a cell for each.
type address struct {
	scope, workspace string
	mode             messages.Mode
}

// Forwards reports whether a caller's requests are answered by another tree.
func (s *Service) Forwards(caller *messages.Caller) bool { return s.dial != nil || IsRemote(caller) }

func (s *Service) addressOf(caller *messages.Caller) address {
	if s.dial != nil {
		return address{scope: shared}
	}
	if IsRemote(caller) {
		return address{scope: caller.GetScope(), workspace: caller.GetWorkspace()}
	}
	return address{Local, caller.GetWorkspace(), caller.GetMode().Effective()}
}

// place is one child, and what outlives its generations.
type place struct {
	address
	spec *supervisor.Spec
	// epoch counts the generations that have ended, each with all that ran in it.
	epoch atomic.Int64
	// calls are under way, and demand is signalled when one begins.
	calls  atomic.Int64
	demand chan struct{}
	// site is the generation that is connected, if one is.
	site atomic.Pointer[site]

	// mu is held while the last holder stops the child.
	mu      sync.Mutex
	holders int
	gone    bool
}

// NewService starts no scope: each starts with the first call that needs it. With
// a Dialer, every session is forwarded to the shared tree, as to a site.
func NewService(sup *supervisor.Supervisor, c *config.Config, cacheDir string, targets Targets, dial Dialer) *Service {
	s := &Service{supervisor: sup, cacheDir: cacheDir, targets: targets, dial: dial, places: map[address]*place{}}
	s.starts.lastWorked = map[string]bool{}
	s.config.Store(c)
	sweepStaging(cacheDir)
	return s
}

func (s *Service) newPlace(at address) *place {
	p := &place{address: at, demand: make(chan struct{}, 1)}
	p.spec = &supervisor.Spec{
		Kind: Kind, Name: at.scope, Key: fmt.Sprintf("%s %q", at.scope, at.workspace), Detail: at.workspace,
		Policy: supervisor.Policy{StopTimeout: time.Duration(s.config.Load().Scope.GraceMs)*time.Millisecond + 2*time.Second},
		New:    func() supervisor.Child { return &site{service: s, place: p} },
	}
	if at.scope == Local {
		p.spec.Key += " " + at.mode.Label()
		p.spec.Detail += " (" + at.mode.Label() + ")"
		p.spec.New = func() supervisor.Child { return &resident{service: s, place: p} }
	} else {
		p.spec.Policy.HungAfter = 28 * time.Second // to replace it ends its jobs, and networks stall
	}
	return p
}

func (s *Service) join(at address) *place {
	for {
		s.mu.Lock()
		if s.places[at] == nil {
			s.places[at] = s.newPlace(at)
		}
		p := s.places[at]
		s.mu.Unlock()

		p.mu.Lock()
		p.holders++
		gone := p.gone
		p.mu.Unlock()
		if !gone {
			return p
		}
	}
}

// leaveTimeout is for a scope that others still hold, and that does not answer.
const leaveTimeout = 75 * time.Second

// leave ends all that a session has running in a place. If no other holds it, that is the whole place.
func (s *Service) leave(p *place, session string) error {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	if last, err := s.release(ctx, p); last {
		return err
	}
	if p.scope != Local {
		if connected := p.site.Load(); connected != nil {
			return connected.conn.Call(ctx, &messages.SiteClose{SessionId: session}, &messages.Done{})
		}
		return nil
	}
	if _, err := s.supervisor.Call(ctx, p.spec, supervisor.Request{Message: &messages.CellEnd{SessionId: session}, ReadOnly: true}); err != nil {
		return s.retire(context.Background(), p) // its jobs must not go on
	}
	return nil
}

func (s *Service) release(ctx context.Context, p *place) (last bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holders--; p.holders > 0 {
		return false, nil
	}
	err = s.retire(ctx, p)
	p.gone = true
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.places, p.address)
	return true, err
}

func (s *Service) retire(ctx context.Context, p *place) error {
	return s.supervisor.Retire(ctx, Kind, p.spec.Key)
}

func (s *Service) allPlaces() []*place {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.places))
}

// Reconfigure stops the scopes if their section has changed. A site hears of other changes with its next call.
func (s *Service) Reconfigure(ctx context.Context, c *config.Config) error {
	if previous := s.config.Swap(c); reflect.DeepEqual(previous.Scope, c.Scope) {
		return nil
	}
	var stops errgroup.Group
	for _, p := range s.allPlaces() {
		stops.Go(func() error { return s.retire(ctx, p) })
	}
	return stops.Wait()
}
