package mcpserver

import (
	"context"
	"reflect"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// listing keeps the server's tools in line with the session's offers. The SDK
// tells the client of each change.
type listing struct {
	server  *mcp.Server
	handler handler

	asking sync.Mutex // so that an older answer cannot follow a newer one
	mu     sync.Mutex
	listed map[string]tools.Info
}

func keepListed(ctx context.Context, server *mcp.Server, h handler) (stop func()) {
	l := &listing{server: server, handler: h}
	l.show(nil)
	server.AddReceivingMiddleware(l.refreshFirst)
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		for ctx.Err() == nil {
			changed := h.Changed()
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
		if call, is := request.(*mcp.CallToolRequest); method == "tools/list" || is && !l.has(call.Params.Name) {
			l.refresh(ctx)
		}
		return next(ctx, method, request)
	}
}

func (l *listing) has(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, listed := l.listed[name]
	return listed
}

// refresh leaves the list as it is if the session cannot answer.
func (l *listing) refresh(ctx context.Context) {
	l.asking.Lock()
	defer l.asking.Unlock()
	if offers, err := tools.OffersOf(ctx, l.handler.Backend); err == nil {
		l.show(offers)
	}
}

func (l *listing) show(offers *messages.Offers) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := map[string]tools.Info{}
	for _, tool := range l.handler.Catalog.Tools(offers) {
		next[tool.Name] = tool
		if !reflect.DeepEqual(l.listed[tool.Name], tool) {
			l.server.AddTool(announced(tool), l.handler.call)
		}
	}
	for name := range l.listed {
		if _, kept := next[name]; !kept {
			l.server.RemoveTools(name)
		}
	}
	l.listed = next
}
