// Package mcpserver offers the catalog's tools over the Model Context Protocol.
//
// Calls run concurrently. A tool's failure is an isError result, never a
// protocol error. A call is cancelled when its client asks, disconnects, or the
// server stops; Serve returns only once every call has ended.
package mcpserver

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

type handler struct {
	// serving ends when the server stops. The SDK's contexts do not, and its Close waits for calls.
	serving context.Context
	Source
}

func (h handler) whileServing(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(h.serving, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}

// begin returns the context of a tool's call.
func (h handler) begin(ctx context.Context, request *mcp.CallToolRequest) (_ context.Context, done func()) {
	ctx, done = h.whileServing(ctx)
	if token := request.Params.GetProgressToken(); token != nil {
		ctx = forwardProgress(ctx, request.Session, token)
	}
	return ctx, done
}

func (h handler) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	ctx, done := h.begin(ctx, request)
	defer done()
	result, err := h.Catalog().Call(ctx, h.Backend, request.Params.Name, request.Params.Arguments)
	if err != nil {
		result = &tools.Result{Text: messages.AsError(err).Error(), Structured: tools.ErrorJSON(err)}
	}
	reply := &mcp.CallToolResult{IsError: err != nil, Content: text(result.Text)}
	if !hidesTextBehindStructure(request.ClientInfo()) {
		reply.StructuredContent = result.Structured
	}
	return reply, nil
}

// hidesTextBehindStructure reports whether a client gives its model a result's structured
// content in place of the text. Only the text has the verdict's words and what to do next.
func hidesTextBehindStructure(client *mcp.Implementation) bool {
	return client != nil && (client.Name == "claude-code" || client.Name == "codex-mcp-client" || strings.HasPrefix(client.Name, "Visual Studio Code"))
}

// forwardProgress sends nothing once ctx has ended, which is before the result goes out.
func forwardProgress(ctx context.Context, session *mcp.ServerSession, token any) context.Context {
	// Each phase has its own percentage, while the protocol wants a number that only grows.
	var reports float64
	return supervisor.WithProgress(ctx, func(progress *messages.Progress) {
		reports++
		// A broken connection cancels the call by itself.
		_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: reports, Message: tools.ProgressText(progress)})
	})
}

func text(s string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: s}} }
