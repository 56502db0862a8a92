// Package lspclient is the client's half of the Language Server Protocol: the
// handshake, an answer to every request of the server's, and a record of what
// the server has said. It knows no particular server.
package lspclient

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Options describes the session with one server.
type Options struct {
	// Name is what errors and progress call the server.
	Name                  string
	Root                  string
	InitializationOptions any
	MaxMessageBytes       int64
	Logger                zerolog.Logger
	// Observe sees each of the server's messages in order, after the client has
	// recorded it and before any Await wakes. It must not block.
	Observe func(method string, params []byte)
	// Mend is given a refusal, and reports whether it may have removed the cause. The request is then sent once more.
	Mend func(*Refusal) bool
	// OnProgress is called when what Progress returns may have changed.
	OnProgress func()
	// Acknowledges says which requests outside the protocol get an empty
	// result, and not a refusal.
	Acknowledges func(method string) bool
}

// Client is safe for concurrent use.
type Client struct {
	*lspwire.Conn
	options Options

	mu            sync.Mutex
	heard         chan struct{} // closed and replaced whenever the server has said something
	settings      any
	capabilities  map[string]jsontext.Value
	registrations map[string]registration
	work          workLog
	pushes        map[string]Push
	pushCount     int
	acceptEdit    func(WorkspaceEdit) error
}

// New returns a client for the server that writes to stdout.
func New(stdout io.Reader, options Options) *Client {
	return &Client{
		Conn:          lspwire.New(stdout, options.MaxMessageBytes, options.Logger),
		options:       options,
		heard:         make(chan struct{}),
		registrations: map[string]registration{},
		pushes:        map[string]Push{},
	}
}

// Initialize starts the connection and exchanges capabilities. It returns the
// name that the server gives itself, if any.
func (c *Client) Initialize(ctx context.Context, stdin io.Writer) (string, error) {
	c.Start(stdin, c.receive)
	var result struct {
		Capabilities map[string]jsontext.Value `json:"capabilities"`
		ServerInfo   struct {
			Name Text `json:"name"`
		} `json:"serverInfo"`
		OffsetEncoding jsontext.Value `json:"offsetEncoding"`
	}
	params := map[string]any{
		// No process id: the server may not share our view of processes, and it
		// is killed with us anyway.
		"processId":        nil,
		"clientInfo":       map[string]string{"name": "toolkeeper", "version": version.String()},
		"rootUri":          uri.File(c.options.Root),
		"rootPath":         c.options.Root,
		"workspaceFolders": c.folders(),
		"capabilities":     jsontext.Value(clientCapabilities),
	}
	if c.options.InitializationOptions != nil {
		params["initializationOptions"] = c.options.InitializationOptions
	}
	if err := c.Request(ctx, protocol.MethodInitialize, params, &result); err != nil {
		return "", err
	}
	if result.Capabilities != nil && result.Capabilities["positionEncoding"] == nil {
		result.Capabilities["positionEncoding"] = result.OffsetEncoding // clangd's older name for it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.capabilities = result.Capabilities
	return string(result.ServerInfo.Name), nil
}

// Initialized ends the handshake, after which the server loads the project.
// Settings answer its workspace/configuration requests, by dotted section.
func (c *Client) Initialized(settings any) {
	c.mu.Lock()
	c.settings = settings
	c.mu.Unlock()
	c.Notify(protocol.MethodInitialized, &protocol.InitializedParams{})
}

// Shutdown asks the server to exit, and gives it a moment to.
func (c *Client) Shutdown(ctx context.Context) {
	if c.Call(ctx, protocol.MethodShutdown, nil, nil) == nil {
		c.Notify(protocol.MethodExit, nil)
		_ = c.CatchUp(ctx) // ends when it closes its pipes
	}
}

func (c *Client) folders() []protocol.WorkspaceFolder {
	return []protocol.WorkspaceFolder{{URI: uri.File(c.options.Root), Name: filepath.Base(c.options.Root)}}
}

// Refusal is a server's error reply. Its chain holds an LSP_SERVER_ERROR.
type Refusal struct {
	Server, Method string
	Code           jsonrpc2.Code
	Message        string
}

func (r *Refusal) Error() string { return r.Unwrap().Error() }

func (r *Refusal) Unwrap() error {
	if r.Code == jsonrpc2.MethodNotFound {
		return messages.LSPUnsupported.Errorf("%s does not implement %s", r.Server, r.Method)
	}
	return messages.LSPServerError.Errorf("%s refused %s: %s", r.Server, r.Method, r.Message)
}

// Request is Call, sent again for as long as the server says that its state
// changed under the request.
func (c *Client) Request(ctx context.Context, method string, params, result any) error {
	mend := c.options.Mend
	for pause := time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := c.Call(ctx, method, params, result)
		reply, refused := errors.AsType[*jsonrpc2.Error](err)
		if !refused {
			return err
		}
		refusal := &Refusal{Server: c.options.Name, Method: method, Code: reply.Code, Message: reply.Message}
		switch {
		case method == protocol.MethodWorkspaceExecuteCommand: // it may have run in part, so it is never sent twice
			return refusal
		case asksForRetry(reply.Code):
		case mend != nil && mend(refusal):
			mend = nil
		default:
			return refusal
		}
		if _, err := c.AwaitFor(ctx, pause, func() bool { return false }); err != nil {
			return err
		}
	}
}

func asksForRetry(code jsonrpc2.Code) bool {
	switch protocol.LSPErrorCodes(code) {
	case protocol.LSPErrorCodesContentModified, protocol.LSPErrorCodesServerCancelled, protocol.LSPErrorCodesRequestCancelled:
		return true
	}
	return false
}

// Execute runs one of the server's commands.
func (c *Client) Execute(ctx context.Context, result any, command string, arguments ...any) error {
	params := map[string]any{"command": command, "arguments": arguments}
	return c.Request(ctx, protocol.MethodWorkspaceExecuteCommand, params, result)
}

// Ping returns once the server has read everything sent before it. JSON-RPC
// makes a server refuse an unknown method, and that is the reply. The name has
// no "$/", since biome drops such requests.
func (c *Client) Ping(ctx context.Context) error {
	err := c.Call(ctx, "toolkeeper/ping", struct{}{}, nil)
	if _, refused := errors.AsType[*jsonrpc2.Error](err); refused {
		return nil
	}
	return err
}

// CatchUp is Ping for a server that may not keep to the protocol: it waits only briefly.
func (c *Client) CatchUp(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if err := c.Ping(brief); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return ctx.Err()
}

// Await returns once met is true, asking again after each message from the server.
func (c *Client) Await(ctx context.Context, met func() bool) error {
	for {
		c.mu.Lock()
		heard := c.heard
		c.mu.Unlock()
		if met() {
			return nil
		}
		select {
		case <-heard:
		case <-c.Done():
			return c.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// AwaitFor is Await with a limit, and reports whether the condition was met.
func (c *Client) AwaitFor(ctx context.Context, limit time.Duration, met func() bool) (bool, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := c.Await(limited, met)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, ctx.Err()
	}
	return err == nil, err
}
