package site

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/scope"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/loginenv"
	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	shutdownTimeout = 5 * time.Second
	// maxUnsentEvents bounds what a slow link makes us hold. More are dropped.
	maxUnsentEvents = 1024
)

// agent is a tree on another machine. Its paths, processes and sandboxes are that
// machine's own, so nothing in it knows that it is remote.
type agent struct {
	logger zerolog.Logger
	events chan *messages.Event
	// ahead is how far our clock is from the host's, in milliseconds.
	ahead  atomic.Int64
	guests atomic.Pointer[Guests]

	configuring sync.Mutex
}

// ServeAgent answers one host on stdin and stdout until they or ctx end, and then stops all that it started.
func ServeAgent(ctx context.Context, logs io.Writer) error {
	// A write to a host that has gone must not kill us before the tree is stopped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	a := &agent{logger: zerolog.New(logs).Level(zerolog.WarnLevel).With().Timestamp().Logger(), events: make(chan *messages.Event, maxUnsentEvents)}
	host := wire.New(wire.Stdio())
	go func() { // until the process ends
		for event := range a.events {
			_, _ = host.Do(ctx, event) // it has gone
		}
	}()
	err := host.Serve(a.logger.WithContext(ctx), a.handle)
	guests := a.guests.Load()
	if guests == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	return errors.Join(err, guests.Tree.Close(ctx))
}

// forward leaves out the events of sessions and calls, which the host has of its own.
func (a *agent) forward(event *messages.Event) {
	switch event.GetKind().(type) {
	case *messages.Event_StateChanged, *messages.Event_Restarted, *messages.Event_Diagnosed, *messages.Event_Retried:
		select {
		case a.events <- event:
		default:
		}
	}
}

func (a *agent) handle(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch m := request.(type) {
	case *messages.Done:
		return m, nil
	case *messages.SiteSetup:
		return &messages.Done{}, a.configure(ctx, m)
	}
	guests := a.guests.Load()
	if guests == nil {
		return nil, messages.InvalidArgument.Errorf("an agent needs a SiteSetup first")
	}
	if asked, isStatus := request.(*messages.SiteStatusRequest); isStatus {
		return Status(ctx, guests.Tree, asked)
	}
	return guests.Handle(ctx, request)
}

func (a *agent) configure(ctx context.Context, setup *messages.SiteSetup) error {
	c := config.Default()
	if err := json.Unmarshal(setup.GetConfigJson(), c); err != nil {
		return err
	}
	a.configuring.Lock()
	defer a.configuring.Unlock()
	a.ahead.Store(time.Now().UnixMilli() - setup.GetNowUnixMs())
	if guests := a.guests.Load(); guests != nil {
		return guests.Tree.Reconfigure(ctx, c)
	}
	// Our own cache must stay the one that the agent was uploaded to, whatever a profile says.
	cacheDir, err := env.CacheDir("")
	if err != nil {
		return err
	}
	logIn(c.Scope.Shell, setup.GetVariables())
	t, err := tree.New(tree.Options{Config: c, Logger: a.logger, OnEvent: a.forward, CacheDir: cacheDir, Site: true})
	if err == nil {
		a.guests.Store(&Guests{Tree: t, Settle: a.settle})
	}
	return err
}

func (a *agent) settle(caller *messages.Caller) {
	caller.Scope, caller.Workspace = scope.Local, sandbox.ExpandHome(caller.GetWorkspace())
	if !filepath.IsAbs(caller.GetWorkspace()) {
		caller.Workspace = filepath.Join(sandbox.ExpandHome("~"), caller.GetWorkspace())
	}
	caller.SinceUnixMs += a.ahead.Load()
}

// logIn takes up the user's login environment, which no launcher gives us, so that servers are found.
func logIn(configuredShell string, forwarded []string) {
	variables := forwarded
	if shell, err := loginenv.Shell(configuredShell); err == nil { // a command reports it
		captured, _ := (&loginenv.Login{Shell: shell, Base: os.Environ()}).Variables() // and its note
		variables = slices.Concat([]string(captured), forwarded)
	}
	for _, entry := range variables {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // it fails only for what is no variable
	}
}
