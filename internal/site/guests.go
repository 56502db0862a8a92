// Package site answers the sessions that another tree forwards to this one: as
// "toolkeeper agent" on another machine, or as the shared tree behind its socket.
package site

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// Guests are the sessions of one connection.
type Guests struct {
	Tree *tree.Tree
	// Settle, if set, puts a new session's caller in this machine's terms.
	Settle func(*messages.Caller)

	mu sync.Mutex
	// sessions are by the ids that the other tree gave them.
	sessions map[string]*session.Session
}

// Handle answers a SiteCall or a SiteClose.
func (g *Guests) Handle(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch m := request.(type) {
	case *messages.SiteCall:
		return g.call(ctx, m)
	case *messages.SiteClose:
		return &messages.Done{}, g.close(ctx, m.GetSessionId())
	}
	return nil, messages.InvalidArgument.Errorf("this tree takes no %s; use the same release at both ends", proto.MessageName(request))
}

func (g *Guests) call(ctx context.Context, call *messages.SiteCall) (proto.Message, error) {
	request, err := call.GetRequest().UnmarshalNew()
	if err != nil {
		return nil, messages.InvalidArgument.Errorf("the agent cannot read a %.200q; use the same release at both ends", call.GetRequest().GetTypeUrl())
	}
	opened, err := g.open(call.GetCaller())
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
	return opened.Call(ctx, call.GetTool(), request)
}

func (g *Guests) open(caller *messages.Caller) (*session.Session, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	id := caller.GetSessionId()
	if opened := g.sessions[id]; opened != nil {
		return opened, nil
	}
	if id == "" {
		return nil, messages.InvalidArgument.Errorf("the call names no session")
	}
	if caller.SessionId = ""; g.Settle != nil {
		g.Settle(caller)
	}
	opened, err := g.Tree.Adopt(caller)
	if err != nil {
		return nil, err
	}
	if g.sessions == nil {
		g.sessions = map[string]*session.Session{}
	}
	g.sessions[id] = opened
	return opened, nil
}

func (g *Guests) close(ctx context.Context, id string) error {
	g.mu.Lock()
	opened := g.sessions[id]
	delete(g.sessions, id)
	g.mu.Unlock()
	if opened == nil {
		return nil
	}
	return opened.Close(ctx)
}

// Close is called when the connection has ended.
func (g *Guests) Close() {
	for id := range g.sessions {
		_ = g.close(context.Background(), id) // it fails only when its context ends
	}
}

// Status restarts the child that a request names, if any, and describes the children.
func Status(ctx context.Context, t *tree.Tree, request *messages.SiteStatusRequest) (status *messages.SiteStatus, err error) {
	status = &messages.SiteStatus{}
	if request.GetRestart() != nil {
		return status, t.Restart(ctx, request.GetRestart())
	}
	if !request.GetBrief() {
		status.Children, err = t.Status(ctx)
	}
	return status, err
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
