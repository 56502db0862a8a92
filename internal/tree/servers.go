package tree

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/actors/lsp"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Confiner returns the command line that runs argv in a host's own sandbox, in a caller's mode.
type Confiner func(ctx context.Context, caller *messages.Caller, argv []string) ([]string, error)

// SetConfiner gives the tree a sandbox for language servers where its own does not work.
func (t *Tree) SetConfiner(c Confiner) { t.confiner.Store(&c) }

// serverPlaces settles where one session's language servers run, once for each mode.
type serverPlaces struct {
	tree *Tree

	mu     sync.Mutex
	config *config.Config
	places map[messages.Mode]lsp.Place
}

func (s *serverPlaces) place(ctx context.Context, caller *messages.Caller) (lsp.Place, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := s.tree.config.Load(); s.config != now {
		s.config, s.places = now, map[messages.Mode]lsp.Place{}
	}
	mode := caller.GetMode().Effective()
	if place, known := s.places[mode]; known {
		return place, nil
	}
	place, err := s.tree.settleServers(ctx, sandbox.Policy{Config: s.config, Workspace: caller.GetWorkspace(), Mode: mode}, caller)
	if err == nil {
		s.places[mode] = place
	}
	return place, err
}

// narrow stops the servers that the session started in a wider mode, since they run its project's code.
func (s *serverPlaces) narrow(ctx context.Context, caller *messages.Caller) (err error) {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for mode, place := range s.places {
		if mode <= caller.GetMode().Effective() {
			continue
		}
		// Where nothing confines, every mode has the same servers.
		if place.Confinement != "" || s.config.Scope.Sandbox && (s.tree.confiner.Load() != nil || s.tree.probe(ctx, sandbox.Policy{Config: s.config, Workspace: caller.GetWorkspace()}) == nil) {
			err = errors.Join(err, s.tree.lsp.Vacate(context.WithoutCancel(ctx), caller.GetWorkspace(), place.Confinement))
		}
		delete(s.places, mode)
	}
	return err
}

func (t *Tree) settleServers(ctx context.Context, policy sandbox.Policy, caller *messages.Caller) (lsp.Place, error) {
	if !policy.Confines() {
		return lsp.Place{Env: t.host}, nil
	}
	switch err := t.probe(ctx, policy); {
	case err == nil:
		confined, err := t.host.Confine(policy)
		return lsp.Place{Env: confined, Confinement: policy.Mode.Label() + " " + sandbox.Edition(policy.Config)}, err
	case caller.GetScope() != "" || ctx.Err() != nil:
		return lsp.Place{}, err
	}
	if confine := t.confiner.Load(); confine != nil {
		// Such a sandbox has one writable folder. A server needs its caches more than the workspace, which we write for it.
		policy.CacheDir = t.host.CacheDir()
		inCache := &messages.Caller{Workspace: policy.Cache(), Mode: messages.Mode_MODE_WORKSPACE_WRITE}
		wrap := func(ctx context.Context, argv []string) ([]string, error) { return (*confine)(ctx, inCache, argv) }
		if err := os.MkdirAll(inCache.GetWorkspace(), 0o700); err != nil {
			return lsp.Place{}, messages.FSIOError.Errorf("cannot make the servers' cache: %v; set TOOLKEEPER_CACHE_DIR to a writable folder", err)
		}
		if _, err := wrap(ctx, []string{"true"}); err == nil {
			return lsp.Place{Env: env.Wrapped{Host: t.host, Wrap: wrap, Dir: inCache.GetWorkspace()}, Confinement: policy.Mode.Label() + " by the host"}, nil
		}
	}
	// The project's own code then needs the user's trust.
	return lsp.Place{Env: t.host}, ctx.Err()
}

// probe remembers only success, so that installing bubblewrap takes effect.
func (t *Tree) probe(ctx context.Context, policy sandbox.Policy) error {
	if t.sandboxed.Load() {
		return nil
	}
	err := sandbox.Probe(ctx, policy.Untrusted()...)
	t.sandboxed.Store(err == nil)
	return err
}
