package tree

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/lsp"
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
	handlers []handler
	lsp      *lsp.Handler
}

func (t *Tree) router(caller *messages.Caller) *router {
	r := &router{lsp: t.lsp.Handler(caller)}
	for _, s := range t.services {
		r.handlers = append(r.handlers, s.Open(caller))
	}
	return r
}

func (r *router) Handle(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	if _, asked := request.(*messages.OffersRequest); asked {
		offers := &messages.Offers{}
		for _, h := range r.handlers {
			h.Offer(ctx, caller, offers)
		}
		return offers, nil
	}
	result, err := r.handlerOf(request).Handle(ctx, caller, request)
	for _, h := range r.handlers {
		if a, annotates := h.(annotator); annotates && err == nil {
			a.Annotate(ctx, caller, result)
		}
	}
	return result, err
}

func (r *router) handlerOf(request proto.Message) session.Handler {
	for _, h := range r.handlers {
		if h.Takes(request) {
			return h
		}
	}
	return r.lsp
}

func (r *router) Close() {
	for _, h := range r.handlers {
		h.Close()
	}
	r.lsp.Close()
}
