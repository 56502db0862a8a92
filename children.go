package toolkeeper

import (
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// ChildOptions describes a child of the host's own.
type ChildOptions struct {
	// Name labels it in status, events and metrics, so it must come from a bounded set.
	Name string
	// Detail tells it from others of its name, for people.
	Detail string
	// New makes one generation of it, and must not block.
	New func() supervisor.Child
	// Policy says when it is restarted. The zero value has the defaults of our own children.
	Policy supervisor.Policy
}

// Child is a child of the host's own, in the branch "host". It is restarted,
// reported and stopped as ours are; package supervisor has the contract.
type Child struct {
	supervisor *supervisor.Supervisor
	spec       *supervisor.Spec
}

// Supervise starts a child, and keeps it running until it is stopped or the Keeper is closed.
func (k *Keeper) Supervise(options ChildOptions) *Child {
	key := options.Name + " " + strconv.FormatInt(k.children.Add(1), 10)
	c := &Child{k.tree.Supervisor(), &supervisor.Spec{
		Kind: tree.HostKind, Name: options.Name, Key: key, Detail: options.Detail, New: options.New, Policy: options.Policy,
	}}
	c.supervisor.Start(c.spec, key)
	return c
}

// Call sends a request, and waits while the child starts. If the child dies in
// it, the call ends in OUTCOME_UNKNOWN and is never sent again.
func (c *Child) Call(ctx context.Context, request proto.Message) (proto.Message, error) {
	return c.supervisor.Call(ctx, c.spec, supervisor.Request{Message: request})
}

// Read is Call for a request with no effect, which is sent again after a restart.
func (c *Child) Read(ctx context.Context, request proto.Message) (proto.Message, error) {
	return c.supervisor.Call(ctx, c.spec, supervisor.Request{Message: request, ReadOnly: true})
}

// Stop returns once the child is gone. A later call would start it for as long as it is used.
func (c *Child) Stop(ctx context.Context) error {
	return c.supervisor.Retire(ctx, c.spec.Kind, c.spec.Key)
}
