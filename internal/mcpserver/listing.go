package mcpserver

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// listing keeps the server's tools and resources in line with the session's
// offers. The SDK tells the client of each change.
type listing struct {
	handler
	server *mcp.Server
	logger zerolog.Logger

	showsViews atomic.Bool
	asking     sync.Mutex // so that an older answer cannot follow a newer one
	shown      atomic.Pointer[shelf]
}

// shelf is all that a client is offered at one time. It is replaced, never changed.
type shelf struct {
	tools map[string]*mcp.Tool
	// appTools has what each App server's tool among them stands for.
	appTools  map[string]appTool
	resources map[string]appResource
	prompts   []string
}

// Mount adds the tools to a server, and keeps them up to date until it is stopped. Their calls end with ctx.
func Mount(ctx context.Context, server *mcp.Server, source Source, logger zerolog.Logger) (stop func()) {
	l := &listing{handler: handler{ctx, source}, server: server, logger: logger}
	l.shown.Store(&shelf{})
	l.show(nil)
	server.AddReceivingMiddleware(l.refreshFirst, l.passToApps)
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		for ctx.Err() == nil {
			changed := l.Changed()
			l.refresh(ctx)
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		following.Wait()
	}
}

// refreshFirst spares a client that asks early an answer from before the offers were known.
func (l *listing) refreshFirst(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		var stale bool
		switch r := request.(type) {
		case *mcp.ListToolsRequest:
			stale = true
		case *mcp.ListResourcesRequest, *mcp.ReadResourceRequest:
			stale = l.hasApps()
		case *mcp.CallToolRequest:
			stale = l.shown.Load().tools[r.Params.Name] == nil
		}
		if l.hasApps() {
			l.showsViews.Store(showsViews(request.GetSession().(*mcp.ServerSession)))
		}
		if stale {
			l.refresh(ctx)
		}
		return next(ctx, method, request)
	}
}

// refresh leaves the lists as they are if the session cannot answer.
func (l *listing) refresh(ctx context.Context) {
	l.asking.Lock()
	defer l.asking.Unlock()
	if offers, err := tools.OffersOf(ctx, l.Backend); err == nil {
		l.show(offers)
	}
}

func (l *listing) show(offers *messages.Offers) {
	next := &shelf{tools: map[string]*mcp.Tool{}, appTools: map[string]appTool{}, resources: map[string]appResource{}}
	for _, tool := range l.Catalog().Tools(&messages.Offers{Tools: offers.GetTools()}) {
		next.tools[tool.Name] = announced(tool)
	}
	next.addApps(offers.GetApps(), l.showsViews.Load())
	if len(next.resources) > 0 {
		// The client lets a View read any resource of ours, and this one has what the user has selected.
		l.server.RemoveResources(ideContextURI)
	}
	last := l.shown.Load()
	reconcile(&l.logger, last.tools, next.tools, func(tool *mcp.Tool) { l.server.AddTool(tool, l.call) }, l.server.RemoveTools)
	reconcile(&l.logger, last.resources, next.resources, func(r appResource) { l.server.AddResource(r.Resource, l.reader(r)) }, l.server.RemoveResources)
	l.shown.Store(next) // last, since a call of a tool that is on it goes straight to the server
}

func reconcile[T any](logger *zerolog.Logger, last, next map[string]T, add func(T), remove func(...string)) {
	for name, entry := range next {
		// The SDK panics at an entry that it finds fault with, which is logged and costs no other.
		if !reflect.DeepEqual(last[name], entry) && supervisor.Protect(logger, func() error { add(entry); return nil }) != nil {
			remove(name)
		}
	}
	for name := range last {
		if _, kept := next[name]; !kept {
			remove(name)
		}
	}
}
