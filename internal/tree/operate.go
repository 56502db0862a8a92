package tree

import (
	"context"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// HostKind is the branch for the children of a program that embeds us.
const HostKind = "host"

// Supervisor is for those children.
func (t *Tree) Supervisor() *supervisor.Supervisor { return t.supervisor }

// Config returns the configuration in force.
func (t *Tree) Config() *config.Config { return t.config.Load() }

// CacheDir returns our folder in the user's cache.
func (t *Tree) CacheDir() string { return t.host.CacheDir() }

// KeepWarm is for a tree whose sessions come and go; see [lsp.Service.KeepWarm].
func (t *Tree) KeepWarm() { t.lsp.KeepWarm() }

// Status describes every child, also those on other machines.
func (t *Tree) Status(ctx context.Context) ([]*messages.ChildStatus, error) {
	children, err := t.supervisor.Status(ctx)
	for _, child := range children {
		if usage, known := proc.UsageOf(int(child.GetPid())); known {
			child.MemoryBytes, child.Cpu = uint64(usage.RSS), durationpb.New(usage.CPU)
		}
	}
	return append(children, t.scopes.RemoteChildren(ctx)...), err
}

// Restart stops a child that Status listed, forgets its failures and starts it again.
func (t *Tree) Restart(ctx context.Context, child *messages.ChildStatus) error {
	if remote, err := t.scopes.RestartRemote(ctx, child); remote {
		return err
	}
	return t.supervisor.Restart(ctx, child.GetKind(), child.GetKey())
}

// load is what the tree is doing now.
type load struct {
	sessions, calls atomic.Int64
	draining        atomic.Bool
	quiet           broadcast
}

func (l *load) endCall() {
	if l.calls.Add(-1) == 0 && l.draining.Load() {
		l.quiet.wake()
	}
}

// Sessions returns how many are open, and how many have ever been.
func (t *Tree) Sessions() (open, ever int64) { return t.load.sessions.Load(), t.sessions.Load() }

// Drain returns at the first moment when no call is under way, or when ctx ends.
func (t *Tree) Drain(ctx context.Context) {
	t.load.draining.Store(true)
	if quiet := t.load.quiet.next(); t.load.calls.Load() > 0 {
		select {
		case <-quiet:
		case <-ctx.Done():
		}
	}
}
