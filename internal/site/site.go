// Package site is "toolkeeper agent": a tree on another machine, which answers the
// sessions that a host forwards over stdin and stdout. Its paths, processes and
// sandboxes are that machine's own, so nothing in it knows that it is remote.
package site

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/scope"
	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/loginenv"
	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const shutdownTimeout = 5 * time.Second

type site struct {
	logger zerolog.Logger

	mu   sync.Mutex
	tree *tree.Tree
	// ahead is how far our clock is from the host's, in milliseconds.
	ahead    int64
	sessions map[string]*session.Session
}

// Serve answers one host until in or ctx ends, and then stops all that it started.
func Serve(ctx context.Context, in io.ReadCloser, out io.Writer, logger zerolog.Logger) error {
	s := &site{logger: logger, sessions: map[string]*session.Session{}}
	err := wire.New(in, out).Serve(logger.WithContext(ctx), s.handle)
	if s.tree == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	return errors.Join(err, s.tree.Close(ctx))
}

func (s *site) handle(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch m := request.(type) {
	case *messages.Done:
		return m, nil
	case *messages.SiteSetup:
		return &messages.Done{}, s.configure(ctx, m)
	}
	s.mu.Lock()
	t := s.tree
	s.mu.Unlock()
	if t == nil {
		return nil, messages.InvalidArgument.Errorf("an agent needs a SiteSetup first")
	}
	switch m := request.(type) {
	case *messages.SiteCall:
		return s.call(ctx, m)
	case *messages.SiteClose:
		return &messages.Done{}, s.close(ctx, m.GetSessionId())
	case *messages.SiteStatusRequest:
		if m.GetRestart() != nil {
			return &messages.SiteStatus{}, t.Restart(ctx, m.GetRestart())
		}
		children, err := t.Status(ctx)
		return &messages.SiteStatus{Children: children}, err
	}
	return nil, messages.InvalidArgument.Errorf("an agent takes no %s; use the same release at both ends", proto.MessageName(request))
}

func (s *site) configure(ctx context.Context, setup *messages.SiteSetup) (err error) {
	c := config.Default()
	if err := json.Unmarshal(setup.GetConfigJson(), c); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ahead = time.Now().UnixMilli() - setup.GetNowUnixMs()
	if s.tree != nil {
		return s.tree.Reconfigure(ctx, c)
	}
	// Our own cache must stay the one that the agent was uploaded to, whatever a profile says.
	cacheDir, err := env.CacheDir("")
	if err != nil {
		return err
	}
	s.logIn(c.Scope.Shell, setup.GetVariables())
	s.tree, err = tree.New(tree.Options{Config: c, Logger: s.logger, CacheDir: cacheDir, Site: true})
	return err
}

// logIn takes up the user's login environment, which no launcher gives us, so that servers are found.
func (s *site) logIn(configuredShell string, forwarded []string) {
	variables := forwarded
	if shell, err := loginenv.Shell(configuredShell); err == nil { // a command reports it
		captured, _ := (&loginenv.Login{Shell: shell, Base: os.Environ()}).Variables() // and its note
		variables = append(captured, forwarded...)
	}
	for _, entry := range variables {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // it fails only for what is no variable
	}
}

func (s *site) call(ctx context.Context, call *messages.SiteCall) (proto.Message, error) {
	request, err := call.GetRequest().UnmarshalNew()
	if err != nil {
		return nil, messages.InvalidArgument.Errorf("the agent cannot read a %.200q; use the same release at both ends", call.GetRequest().GetTypeUrl())
	}
	opened, err := s.open(call.GetCaller())
	if err != nil {
		return nil, err
	}
	host := ctx
	ctx = session.WithMode(ctx, call.GetCaller().GetMode())
	ctx = supervisor.WithProgress(ctx, func(progress *messages.Progress) {
		_, _ = callback.Call[*messages.Done](host, progress) // a lost host cancels the call by itself
	})
	if call.GetGuarded() {
		ctx = edit.WithGuard(ctx, hostGuard{})
	}
	return opened.Call(ctx, string(proto.MessageName(request).Name()), request)
}

func (s *site) open(caller *messages.Caller) (_ *session.Session, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := caller.GetSessionId()
	if s.sessions[id] != nil {
		return s.sessions[id], nil
	}
	caller.Scope, caller.Workspace = scope.Local, sandbox.ExpandHome(caller.GetWorkspace())
	if !filepath.IsAbs(caller.GetWorkspace()) {
		caller.Workspace = filepath.Join(sandbox.ExpandHome("~"), caller.GetWorkspace())
	}
	caller.SinceUnixMs += s.ahead
	s.sessions[id], err = s.tree.Session(caller)
	return s.sessions[id], err
}

func (s *site) close(ctx context.Context, id string) error {
	s.mu.Lock()
	opened := s.sessions[id]
	delete(s.sessions, id)
	s.mu.Unlock()
	if opened == nil {
		return nil
	}
	return opened.Close(ctx)
}

// hostGuard leaves a call's writes to the host's own guard.
type hostGuard struct{}

func (hostGuard) Admit(ctx context.Context, plan *messages.EditPlan) (messages.Mode, error) {
	admitted, err := callback.Call[*messages.Admitted](ctx, &messages.EditAdmission{Plan: plan})
	return admitted.GetMode(), err
}

func (hostGuard) Committed(ctx context.Context, plan *messages.EditPlan) {
	_, _ = callback.Call[*messages.Admitted](ctx, &messages.EditAdmission{Plan: plan, Committed: true}) // the write stands
}
