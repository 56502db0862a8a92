package pluginhost

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// modeNamed allows no write in a mode that a later harness may add.
func modeNamed(name string) messages.Mode {
	switch name {
	case "", "workspace-write":
		return messages.Mode_MODE_WORKSPACE_WRITE
	case "danger-full-access":
		return messages.Mode_MODE_DANGER_FULL_ACCESS
	}
	return messages.Mode_MODE_READ_ONLY
}

// sessionKey has the folder too, so that a session that moves starts afresh.
type sessionKey struct{ id, cwd string }

func keyOf(s *messages.HarnessSession) sessionKey { return sessionKey{s.GetId(), s.GetCwd()} }

// sessions opens them on demand and closes them when they are idle, since the
// harness makes agents that never work and does not say when one has gone.
type sessions struct {
	tree   *tree.Tree
	logger zerolog.Logger

	opening sync.WaitGroup

	mu   sync.Mutex
	open map[sessionKey]*liveSession
}

type liveSession struct {
	*session.Session
	files edit.Source
	edits *follower

	// These two are guarded by sessions.mu.
	users  int
	reaper *time.Timer
}

// use runs work in the harness's session, in its present mode. The session is
// closed once it has gone unused for lsp.idleTimeoutMs.
func (all *sessions) use(ctx context.Context, under *setup, from *messages.HarnessSession, work func(context.Context, *liveSession) error) error {
	s, err := all.acquire(keyOf(from), from.GetSinceUnixMs())
	if err != nil {
		return err
	}
	defer all.release(keyOf(from), s, time.Duration(under.config.LSP.IdleTimeoutMs)*time.Millisecond)
	return work(session.WithMode(ctx, modeNamed(from.GetMode())), s)
}

func (all *sessions) acquire(key sessionKey, sinceUnixMs int64) (*liveSession, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.open[key]
	if s == nil {
		if key.cwd == "" {
			return nil, messages.InvalidArgument.Errorf("this session has no workspace; start one in a folder")
		}
		// The tree numbers it, because a predecessor with the harness's id may still be closing.
		opened, err := all.tree.Session(&messages.Caller{Workspace: key.cwd, SinceUnixMs: sinceUnixMs})
		if err != nil {
			return nil, err
		}
		s = &liveSession{Session: opened, files: all.tree.Files(), edits: newFollower(opened, all.tree.Files())}
		all.open[key] = s
		all.logger.Info().Str("agent", key.id).Str("workspace", key.cwd).Msg("session opened")
	}
	s.users++
	s.stopReaper()
	return s, nil
}

func (all *sessions) release(key sessionKey, s *liveSession, idleAfter time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.users--; s.users > 0 || idleAfter == 0 || all.open[key] != s {
		return
	}
	var reaper *time.Timer
	reaper = time.AfterFunc(idleAfter, func() {
		all.mu.Lock()
		idle := s.reaper == reaper
		if idle {
			delete(all.open, key)
		}
		all.mu.Unlock()
		if idle {
			s.close()
		}
	})
	s.reaper = reaper
}

// openSoon opens a session without holding up the caller.
func (all *sessions) openSoon(ctx context.Context, under *setup, from *messages.HarnessSession) {
	all.opening.Go(func() {
		// A tool call meets the same error, and reports it.
		_ = all.use(ctx, under, from, func(context.Context, *liveSession) error { return nil })
	})
}

func (all *sessions) isOpen(from *messages.HarnessSession) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.open[keyOf(from)] != nil
}

func (all *sessions) count() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.open)
}

func (all *sessions) closeAll() {
	all.opening.Wait()
	all.mu.Lock()
	closing := all.open
	all.open = map[sessionKey]*liveSession{}
	for _, s := range closing {
		s.stopReaper()
	}
	all.mu.Unlock()
	for _, s := range closing {
		s.close()
	}
}

func (s *liveSession) stopReaper() {
	if s.reaper != nil {
		s.reaper.Stop()
		s.reaper = nil
	}
}

func (s *liveSession) close() {
	s.edits.close()
	_ = s.Close(context.Background()) // it fails only when its context ends
}
