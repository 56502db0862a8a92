package lspclient

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
)

// receive handles one message from the server, then wakes whatever awaits one.
func (c *Client) receive(method string, params []byte) (any, error) {
	result, err := c.answer(method, params)
	c.options.Observe(method, params)
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.heard)
	c.heard = make(chan struct{})
	return result, err
}

// answer leaves no request unanswered: most servers stall until they have a reply.
func (c *Client) answer(method string, params []byte) (any, error) {
	switch method {
	case protocol.MethodTextDocumentPublishDiagnostics:
		return nil, c.recordPush(params)
	case protocol.MethodProgress:
		return nil, c.recordProgress(params)
	case protocol.MethodWorkspaceConfiguration:
		return c.configuration(params)
	case protocol.MethodClientRegisterCapability, protocol.MethodClientUnregisterCapability:
		return nil, c.register(params)
	case protocol.MethodWorkspaceApplyEdit:
		return c.applyEdit(params), nil
	case protocol.MethodWorkspaceWorkspaceFolders:
		return c.folders(), nil
	case protocol.MethodWindowShowDocument:
		return protocol.ShowDocumentResult{}, nil
	case protocol.MethodWindowWorkDoneProgressCreate, protocol.MethodWindowShowMessageRequest:
		return nil, nil
	}
	if strings.HasPrefix(method, "workspace/") && strings.HasSuffix(method, "/refresh") {
		return nil, nil // we keep nothing that could need refreshing
	}
	if c.options.Acknowledges(method) {
		return nil, nil
	}
	return nil, jsonrpc2.ErrMethodNotFound
}

func (c *Client) configuration(params []byte) ([]any, error) {
	var request struct {
		Items []struct {
			Section string `json:"section"`
		} `json:"items"`
	}
	if err := lspwire.Unmarshal(params, &request); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	values := make([]any, len(request.Items))
	for i, item := range request.Items {
		values[i] = section(c.settings, item.Section)
	}
	return values, nil
}

// section looks up a dotted name, whose dots may also be part of a key.
func section(settings any, name string) any {
	if name == "" {
		return settings
	}
	object, _ := settings.(map[string]any)
	if value, ok := object[name]; ok {
		return value
	}
	for key, value := range object {
		if rest, ok := strings.CutPrefix(name, key+"."); ok {
			if found := section(value, rest); found != nil {
				return found
			}
		}
	}
	return nil
}

func (c *Client) register(params []byte) error {
	var request struct {
		Added   []registration `json:"registrations"`
		Removed []registration `json:"unregisterations"` // the protocol's spelling
	}
	if err := lspwire.Unmarshal(params, &request); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range request.Removed {
		delete(c.registrations, r.Method+r.ID)
	}
	for _, r := range request.Added {
		r.parseWatchers()
		c.registrations[r.Method+r.ID] = r
	}
	return nil
}

// AcceptEdits passes the server's workspace/applyEdit requests to accept, until
// stop is called. At any other time they are refused, since no caller has asked
// for a write. accept must not wait for the server.
func (c *Client) AcceptEdits(accept func(WorkspaceEdit) error) (stop func()) {
	set := func(f func(WorkspaceEdit) error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.acceptEdit = f
	}
	set(accept)
	return func() { set(nil) }
}

func (c *Client) applyEdit(params jsontext.Value) protocol.ApplyWorkspaceEditResult {
	c.mu.Lock()
	accept := c.acceptEdit
	c.mu.Unlock()
	var request struct {
		Edit WorkspaceEdit `json:"edit"`
	}
	err := lspwire.Unmarshal(params, &request)
	if accept == nil {
		err = errors.New("no code action is being applied")
	}
	if err == nil {
		err = accept(request.Edit)
	}
	if err != nil {
		return protocol.ApplyWorkspaceEditResult{FailureReason: new(err.Error())}
	}
	return protocol.ApplyWorkspaceEditResult{Applied: true}
}
