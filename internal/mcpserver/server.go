// Package mcpserver offers the catalog's tools over the Model Context Protocol.
//
// Calls run concurrently. A tool's failure is an isError result, never a
// protocol error. A call is cancelled when its client asks, disconnects, or the
// server stops; Serve returns only once every call has ended.
package mcpserver

import (
	"context"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
)

// Source is where a client's tools come from.
type Source struct {
	// Catalog returns the one of the present configuration.
	Catalog func() *tools.Catalog
	Backend tools.Backend
	// Changed returns a channel that is closed when the Backend's offers may next have changed.
	Changed func() <-chan struct{}
}

// newServer returns a server of our own, whose calls end with ctx.
func newServer(ctx context.Context, source Source, logger zerolog.Logger) (_ *mcp.Server, stop func()) {
	h := handler{ctx, source}
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}
	server, stopIDE := newServerWithIDE(h,
		&mcp.Implementation{Name: "toolkeeper", Version: version.String()},
		&mcp.ServerOptions{
			Instructions: tools.Instructions,
			Capabilities: capabilities,
			Logger:       slog.New(zerolog.NewSlogHandler(logger)),
		})
	capabilities.Resources.ListChanged = h.hasApps()
	stopListing := Mount(ctx, server, source, logger)
	return server, func() {
		stopListing()
		stopIDE()
	}
}

// Serve answers one client until it disconnects or ctx ends. Neither is an error.
func Serve(ctx context.Context, transport mcp.Transport, source Source, logger zerolog.Logger) error {
	server, stop := newServer(ctx, source, logger)
	defer stop()
	session, err := server.Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = session.Close() })() // Wait reports the same error
	if err := session.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func announced(tool tools.Info) *mcp.Tool {
	return &mcp.Tool{
		Name:        tool.Name,
		Title:       tool.Title,
		Description: tool.Description,
		InputSchema: tool.InputSchema,
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint:    tool.ReadOnly,
			DestructiveHint: &tool.Destructive,
			IdempotentHint:  tool.Idempotent,
			OpenWorldHint:   new(false),
		},
	}
}
