package mcpserver

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	ideContextURI = "ide://context"
	// ideUpdateGap makes a few notifications of a drag, which changes the selection 90 times a second.
	ideUpdateGap = 100 * time.Millisecond
)

// ideResource is the IDE context as a resource. It is watched only while the
// client subscribes, since that needs the IDE's connection.
type ideResource struct {
	serving context.Context
	backend tools.Backend
	server  *mcp.Server

	mu       sync.Mutex
	unwatch  context.CancelFunc
	watching sync.WaitGroup
}

// newServerWithIDE is mcp.NewServer for a server that has the resource. Stop ends its subscription.
func newServerWithIDE(h handler, self *mcp.Implementation, options *mcp.ServerOptions) (_ *mcp.Server, stop func()) {
	r := &ideResource{serving: h.serving, backend: h.Backend}
	options.Instructions += " " + tools.IDEInstructions
	options.Capabilities.Resources = &mcp.ResourceCapabilities{Subscribe: true}
	options.SubscribeHandler = r.subscribe
	options.UnsubscribeHandler = func(_ context.Context, request *mcp.UnsubscribeRequest) error {
		if request.Params.URI == ideContextURI {
			r.stop()
		}
		return nil
	}
	r.server = mcp.NewServer(self, options)
	r.server.AddResource(&mcp.Resource{
		URI: ideContextURI, Name: "ide_context", Title: "The user's editor", MIMEType: "text/plain",
		Description: "The files that the user has open in their IDE, and the text that they have selected.",
	}, r.read)
	return r.server, r.stop
}

func (r *ideResource) read(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	result, err := messages.Expect[*messages.IdeContextResult](r.backend.Call(ctx, "ide_resource", &messages.IdeLookRequest{KeepMentions: true}))
	if err != nil {
		return nil, err
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: ideContextURI, MIMEType: "text/plain", Text: tools.IDEContextText(result)}}}, nil
}

// next returns the context once it is another than the one seen.
func (r *ideResource) next(ctx context.Context, seen *messages.IdeContextResult) (*messages.IdeContextResult, error) {
	return messages.Expect[*messages.IdeContextResult](r.backend.Call(ctx, "ide_subscription", &messages.IdeWatchRequest{Seen: seen}))
}

func (r *ideResource) subscribe(ctx context.Context, request *mcp.SubscribeRequest) error {
	if request.Params.URI != ideContextURI {
		return mcp.ResourceNotFoundError(request.Params.URI)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unwatch != nil {
		return nil
	}
	// Before the client hears of the subscription, so that it misses no change after that.
	seen, err := r.next(ctx, nil)
	if err != nil {
		return err
	}
	ctx, r.unwatch = context.WithCancel(r.serving)
	r.watching.Go(func() { r.watch(ctx, seen) })
	return nil
}

func (r *ideResource) watch(ctx context.Context, seen *messages.IdeContextResult) {
	for {
		select {
		case <-time.After(ideUpdateGap):
		case <-ctx.Done():
			return
		}
		// A session that is too busy for the call takes it later.
		if now, err := r.next(ctx, seen); err == nil {
			seen = now
			_ = r.server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: ideContextURI}) // a broken connection ends Serve
		}
	}
}

func (r *ideResource) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unwatch != nil {
		r.unwatch()
		r.unwatch = nil
	}
	r.watching.Wait()
}
