// Package mcpclient is one connection to an MCP server, over stdio or Streamable
// HTTP.
//
// The go-sdk speaks the protocol, but decodes results into types that round big
// integers, drop unknown fields and fail on an unknown kind of content. So each
// transport here also keeps the bytes of a response, and those are the result.
// The transports also know whether a request that failed was ever delivered.
package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/internal/version"
)

const (
	// AppsExtension is the capability of a client that shows Views.
	AppsExtension = "io.modelcontextprotocol/ui"
	// ViewType is the MIME type of a View's document.
	ViewType = "text/html;profile=mcp-app"

	maxMessageBytes = 16 << 20
)

// protocols are tried in this order, for as long as the server refuses.
// The older comes first because the newer opens
// with server/discover, at which some servers exit and others never answer.
var protocols = []string{"2025-11-25", "2026-07-28"}

// ErrHungUp is the cause when a process has closed its pipes, so that its exit status says more.
var ErrHungUp = errors.New("it closed the connection")

var errTooLarge = fmt.Errorf("it sent a message of more than %d MiB", maxMessageBytes>>20)

// Refusal is a server's own failure of a request. The connection is still good.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }

// Lost is the failure of a request whose connection broke.
type Lost struct{ error }

// Undelivered wraps the failure of a request that the server cannot have acted on.
type Undelivered struct{ error }

func (l Lost) Unwrap() error        { return l.error }
func (u Undelivered) Unwrap() error { return u.error }

// Dialer makes the transport of one attempt to connect.
type Dialer func(c *Client) (mcp.Transport, error)

// Handlers answer what a server sends unasked.
type Handlers struct {
	// Changed says that a list may have changed. It must not block.
	Changed func()
	// Elicit asks the user for input.
	Elicit func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error)
}

// Client is a connection. Its methods are safe for concurrent use.
type Client struct {
	handlers Handlers
	session  *mcp.ClientSession
	life     context.Context
	lose     context.CancelCauseFunc
}

// Connect makes the handshake. The Client must be closed.
func Connect(ctx context.Context, dial Dialer, handlers Handlers) (_ *Client, err error) {
	for _, protocol := range protocols {
		c := &Client{handlers: handlers}
		c.life, c.lose = context.WithCancelCause(context.Background())
		if err = c.connect(ctx, dial, protocol); err == nil {
			return c, nil
		}
		broken := c.Err()
		c.lose(err)
		if broken != nil {
			return nil, broken
		}
	}
	return nil, err
}

func (c *Client) connect(ctx context.Context, dial Dialer, protocol string) error {
	transport, err := dial(c)
	if err != nil {
		c.lose(err)
		return err
	}
	capabilities := &mcp.ClientCapabilities{}
	capabilities.AddExtension(AppsExtension, map[string]any{"mimeTypes": []string{ViewType}})
	client := mcp.NewClient(&mcp.Implementation{Name: "toolkeeper", Version: version.String()}, &mcp.ClientOptions{
		Capabilities:               capabilities,
		ElicitationHandler:         c.handlers.Elicit,
		ToolListChangedHandler:     func(context.Context, *mcp.ToolListChangedRequest) { c.handlers.Changed() },
		PromptListChangedHandler:   func(context.Context, *mcp.PromptListChangedRequest) { c.handlers.Changed() },
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { c.handlers.Changed() },
	})
	client.AddSendingMiddleware(uncached)
	// The SDK opens a stream during the handshake that only the connection's end can interrupt.
	defer context.AfterFunc(ctx, func() { c.lose(ctx.Err()) })()
	if c.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol}); err != nil {
		return err
	}
	go func() { c.lose(cmp.Or(c.session.Wait(), ErrHungUp)) }()
	return nil
}

// uncached keeps the SDK from answering out of its cache, which has no bytes to give.
func uncached(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		switch r := result.(type) {
		case *mcp.ListToolsResult:
			r.TTLMs = 0
		case *mcp.ListPromptsResult:
			r.TTLMs = 0
		case *mcp.ListResourcesResult:
			r.TTLMs = 0
		case *mcp.ListResourceTemplatesResult:
			r.TTLMs = 0
		case *mcp.ReadResourceResult:
			r.TTLMs = 0
		}
		return result, err
	}
}

// Done is closed when the connection has broken.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Err says why, and is nil until then.
func (c *Client) Err() error { return context.Cause(c.life) }

// Close ends the connection: politely, until now is closed. It waits for requests to end.
func (c *Client) Close(now <-chan struct{}) {
	go func() {
		select {
		case <-now:
			c.lose(ErrHungUp)
		case <-c.Done():
		}
	}()
	_ = c.session.Close() // the server may be gone
	c.lose(ErrHungUp)
}

// Capabilities are the server's.
func (c *Client) Capabilities() *mcp.ServerCapabilities {
	return cmp.Or(c.session.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
}

// CallTool calls a tool. As with every request, an error is a [*Refusal], a [Lost] or
// ctx's own, and may be [Undelivered].
func (c *Client) CallTool(ctx context.Context, name string, arguments json.RawMessage, meta mcp.Meta) (json.RawMessage, error) {
	return send(ctx, c, c.session.CallTool, &mcp.CallToolParams{Name: name, Arguments: arguments, Meta: meta})
}

// GetPrompt fills in a prompt.
func (c *Client) GetPrompt(ctx context.Context, name string, arguments map[string]string) (json.RawMessage, error) {
	return send(ctx, c, c.session.GetPrompt, &mcp.GetPromptParams{Name: name, Arguments: arguments})
}

// Query reads the resource whose URI is subject, or the page of a list whose cursor it is.
func (c *Client) Query(ctx context.Context, method, subject string) (json.RawMessage, error) {
	switch method {
	case "resources/read":
		return send(ctx, c, c.session.ReadResource, &mcp.ReadResourceParams{URI: subject})
	case "resources/list":
		return send(ctx, c, c.session.ListResources, &mcp.ListResourcesParams{Cursor: subject})
	case "resources/templates/list":
		return send(ctx, c, c.session.ListResourceTemplates, &mcp.ListResourceTemplatesParams{Cursor: subject})
	case "prompts/list":
		return send(ctx, c, c.session.ListPrompts, &mcp.ListPromptsParams{Cursor: subject})
	case "tools/list":
		return send(ctx, c, c.session.ListTools, &mcp.ListToolsParams{Cursor: subject})
	}
	return nil, &Refusal{fmt.Sprintf("%.60q is not a method that reads or lists", method)}
}

// Ping returns nil once the server has answered, if only to say that it knows no ping.
func (c *Client) Ping(ctx context.Context) error {
	_, err := send(ctx, c, func(ctx context.Context, params *mcp.PingParams) (any, error) {
		return nil, c.session.Ping(ctx, params)
	}, nil)
	if _, refused := errors.AsType[*Refusal](err); refused {
		return nil
	}
	return err
}
