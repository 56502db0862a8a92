package tree

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/toolkeeper-dev/toolkeeper/actors/lsp"
	"github.com/toolkeeper-dev/toolkeeper/actors/scope"
	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// service is what one kind of child shares among sessions.
type service interface {
	// Open returns a new session's handler. It must not block.
	Open(caller *messages.Caller) handler
	Reconfigure(ctx context.Context, c *config.Config) error
	// Close is called once the children have stopped, and may be called again.
	Close()
}

// handler answers one session's requests to a service.
type handler interface {
	session.Handler
	Takes(request proto.Message) bool
	// Offer adds the optional tools that the session has now.
	Offer(ctx context.Context, caller *messages.Caller, offers *messages.Offers)
	Close()
}

// annotator is a handler with something to add to the results of the others.
type annotator interface {
	Annotate(ctx context.Context, caller *messages.Caller, result proto.Message)
}

// router gives each request of a session's to the handler that takes it.
type router struct {
	tree     *Tree
	handlers []handler
	scope    *scope.Handler
	// lsp and servers are nil if the session's servers are another tree's.
	lsp     *lsp.Handler
	servers *serverPlaces
}

func (t *Tree) router(caller *messages.Caller) *router {
	r := &router{tree: t, scope: t.scopes.Handler(caller)}
	t.load.sessions.Add(1)
	if !t.scopes.Forwards(caller) {
		r.servers = &serverPlaces{tree: t}
		r.lsp = t.lsp.Handler(caller, r.servers.place)
	}
	for _, s := range t.services {
		r.handlers = append(r.handlers, s.Open(caller))
	}
	return r
}

func (r *router) Handle(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	r.tree.load.calls.Add(1)
	defer r.tree.load.endCall()
	if err := errors.Join(r.scope.Narrow(ctx, caller), r.servers.narrow(ctx, caller)); err != nil {
		return nil, err
	}
	switch m := request.(type) {
	case *messages.Done: // only to tell of a new mode
		return m, nil
	case *messages.OffersRequest:
		offers := &messages.Offers{}
		if caller.GetScope() != "" && !caller.GetScopeImplied() {
			offers.Tools = slices.Clone(scope.Tools)
		}
		for _, h := range r.handlers {
			h.Offer(ctx, caller, offers)
		}
		return offers, nil
	}
	result, err := r.route(ctx, caller, request)
	for _, h := range r.handlers {
		if a, annotates := h.(annotator); annotates && err == nil {
			a.Annotate(ctx, caller, result)
		}
	}
	return result, err
}

func (r *router) route(ctx context.Context, caller *messages.Caller, request proto.Message) (_ proto.Message, err error) {
	visit, onSite := request.(*messages.SiteCall)
	if onSite {
		if request, err = visit.GetRequest().UnmarshalNew(); err != nil {
			return nil, err
		}
	}
	taker := slices.IndexFunc(r.handlers, func(h handler) bool { return h.Takes(request) })
	switch remote := r.lsp == nil; {
	case taker >= 0 && (!remote || !onSite):
		return r.handlers[taker].Handle(ctx, caller, request)
	case remote:
		if request, err = r.tree.intoWSL(ctx, caller, request); err != nil {
			return nil, err
		}
		if onSite && r.tree.shared { // the shared tree may have to pass it on in turn
			visit.Request, _ = anypb.New(request) // it came out of one
			request = visit
		}
		return r.scope.Handle(ctx, caller, request)
	case scope.Takes(request):
		return r.scope.Handle(ctx, caller, request)
	}
	return r.lsp.Handle(ctx, caller, request)
}

func (r *router) Close() {
	defer r.tree.load.sessions.Add(-1)
	for _, h := range r.handlers {
		h.Close()
	}
	r.scope.Close()
	if r.lsp != nil {
		r.lsp.Close()
	}
}
