// Package tree builds the actors from a configuration. It is the only package
// that knows every kind.
package tree

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/lsp"
	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lsproute"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// Options configures a Tree.
type Options struct {
	Config  *config.Config
	Logger  zerolog.Logger
	OnEvent func(*messages.Event)
	// CacheDir is our folder in the user's cache, unless it is set.
	CacheDir string
}

// Tree is safe for concurrent use.
type Tree struct {
	config     atomic.Pointer[config.Config]
	host       *env.Host
	supervisor *supervisor.Supervisor
	lsp        *lsp.Service
	services   []service
	offers     broadcast
	distros    wsl.Translators
	sessions   atomic.Int64
}

// New starts a tree with no children.
func New(options Options) (*Tree, error) {
	table, err := lsproute.NewTable(options.Config.LSP.Servers)
	if err != nil {
		return nil, err
	}
	host, err := env.NewHost(options.CacheDir, options.Logger)
	if err != nil {
		return nil, err
	}
	sup := supervisor.New(supervisor.Options{
		Logger:  options.Logger,
		OnEvent: options.OnEvent,
		Kinds:   slices.Concat([]supervisor.Kind{{Name: lsp.Kind, MaxLive: options.Config.LSP.MaxServers}}, ideKinds, appKinds),
	})
	t := &Tree{host: host, supervisor: sup, lsp: lsp.NewService(sup, host, table, &options.Config.LSP)}
	t.config.Store(options.Config)
	t.services = slices.Concat(t.ideServices(), t.appServices(), t.doctorServices())
	return t, nil
}

// Check finds the mistakes for which New or Reconfigure would refuse c.
func Check(c *config.Config) error {
	_, err := lsproute.NewTable(c.LSP.Servers)
	return err
}

// Reconfigure stops the children whose settings c changes, and no others. If c
// has a mistake, nothing changes. An open session keeps the trust that it has.
func (t *Tree) Reconfigure(ctx context.Context, c *config.Config) error {
	table, err := lsproute.NewTable(c.LSP.Servers)
	if err != nil {
		return err
	}
	t.config.Store(c)
	err = t.lsp.Reconfigure(ctx, table, &c.LSP)
	for _, s := range t.services {
		err = errors.Join(err, s.Reconfigure(ctx, c))
	}
	return err
}

// StopServers stops every language server.
func (t *Tree) StopServers(ctx context.Context) error { return t.lsp.StopServers(ctx) }

// Files is the file system that sessions work in.
func (t *Tree) Files() edit.Source { return t.host }

// Session opens a session. A blank id is filled in, and the workspace is made
// absolute, with its links resolved.
func (t *Tree) Session(caller *messages.Caller) (*session.Session, error) {
	caller = proto.CloneOf(caller)
	if caller.GetSessionId() == "" {
		caller.SessionId = "s" + strconv.FormatInt(t.sessions.Add(1), 10)
	}
	if err := t.placeInWSL(context.Background(), caller); err != nil {
		return nil, err
	}
	workspace, err := t.folder(caller.GetWorkspace())
	if err != nil {
		return nil, err
	}
	caller.Workspace = workspace
	caller.Trusted = caller.GetTrusted() || slices.ContainsFunc(t.config.Load().TrustedWorkspaces, func(given string) bool {
		trusted, err := t.folder(given)
		return err == nil && paths.Within(trusted, workspace)
	})
	handler := t.router(caller)
	opened, err := session.Open(t.supervisor, session.Config{Caller: caller, Handler: handler, OnClose: handler.Close})
	if err != nil {
		handler.Close()
	}
	return opened, err
}

func (t *Tree) folder(given string) (string, error) {
	ctx := context.Background()
	path, err := filepath.Abs(given)
	if err != nil {
		return "", messages.FSIOError.Errorf("cannot find the workspace %q: %v", given, err)
	}
	info, err := t.host.Stat(ctx, path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", messages.FSNotDirectory.Errorf("the workspace %s is not a folder", path)
	}
	path, err = t.host.RealPath(ctx, path)
	return paths.Canonical(path), err
}

// Status describes every child.
func (t *Tree) Status(ctx context.Context) ([]*messages.ChildStatus, error) {
	return t.supervisor.Status(ctx)
}

// Restart stops a child that Status listed, forgets its failures and starts it again.
func (t *Tree) Restart(ctx context.Context, child *messages.ChildStatus) error {
	return t.supervisor.Restart(ctx, child.GetKind(), child.GetKey())
}

// Close ends the sessions, then the children. When ctx ends, what is left is killed.
func (t *Tree) Close(ctx context.Context) error {
	err := t.supervisor.Shutdown(ctx)
	for _, s := range t.services {
		s.Close()
	}
	return err
}
