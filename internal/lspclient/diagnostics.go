package lspclient

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
)

// Diagnostic keeps the members that only the server understands as they came,
// since it needs them back to offer a fix.
type Diagnostic struct {
	Range    Range          `json:"range"`
	Severity Number         `json:"severity,omitzero"`
	Code     jsontext.Value `json:"code,omitzero"`
	Source   Text           `json:"source,omitzero"`
	Message  Text           `json:"message"`
	Others   jsontext.Value `json:",embed"` //nolint:staticcheck // an option of this JSON package
}

// CodeText returns the code, whether it is a string or a number.
func (d Diagnostic) CodeText() string {
	var code Text
	_ = lspwire.Unmarshal(d.Code, &code) // absent: no code
	return string(code)
}

// Level returns the severity. One that is missing or unknown counts as an error.
func (d Diagnostic) Level() protocol.DiagnosticSeverity {
	level := protocol.DiagnosticSeverity(d.Severity)
	if level < protocol.DiagnosticSeverityError || level > protocol.DiagnosticSeverityHint {
		return protocol.DiagnosticSeverityError
	}
	return level
}

// IsError reports whether the diagnostic is an error.
func (d Diagnostic) IsError() bool { return d.Level() == protocol.DiagnosticSeverityError }

// Push is the last list that the server published for a file. By itself it
// proves nothing: it may be stale, or the first of several.
type Push struct {
	// Version is the document version that it is for, or 0 if it does not say.
	Version     int32
	Diagnostics []Diagnostic
	// Serial orders all pushes from 1; compare it with an earlier PushCount.
	Serial int
}

func (c *Client) recordPush(params []byte) error {
	var p struct {
		File        File         `json:"uri"`
		Version     Number       `json:"version"`
		Diagnostics []Diagnostic `json:"diagnostics"`
	}
	if err := lspwire.Unmarshal(params, &p); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.Version != 0 && int32(p.Version) < c.pushes[string(p.File)].Version {
		return nil // overtaken by a push for a later version
	}
	c.pushCount++
	c.pushes[string(p.File)] = Push{Version: int32(p.Version), Diagnostics: p.Diagnostics, Serial: c.pushCount}
	return nil
}

// Pushed returns the last push for a file; its Serial is 0 if there was none.
func (c *Client) Pushed(path string) Push {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pushes[path]
}

// PushCount returns how many pushes have arrived.
func (c *Client) PushCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pushCount
}

// FilesWithErrors returns the files whose last push holds an error, sorted.
func (c *Client) FilesWithErrors() []string { return c.FilesWith(Diagnostic.IsError) }

// FilesWith returns the files whose last push holds a match, sorted.
func (c *Client) FilesWith(match func(Diagnostic) bool) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var files []string
	for path, push := range c.pushes {
		if slices.ContainsFunc(push.Diagnostics, match) {
			files = append(files, path)
		}
	}
	slices.Sort(files)
	return files
}

// Pull asks for a document's diagnostics.
func (c *Client) Pull(ctx context.Context, document uri.URI) ([]Diagnostic, error) {
	params := protocol.DocumentDiagnosticParams{TextDocument: protocol.TextDocumentIdentifier{URI: document}}
	if identifier := c.optionsOf(protocol.MethodTextDocumentDiagnostic).Identifier; identifier != "" {
		params.Identifier = &identifier
	}
	// The kind is not required to be "full": gopls leaves it empty.
	var report *struct {
		Kind  string       `json:"kind"`
		Items []Diagnostic `json:"items"`
	}
	if err := c.Request(ctx, protocol.MethodTextDocumentDiagnostic, &params, &report); err != nil {
		return nil, err
	}
	if report == nil || report.Kind == "unchanged" {
		return nil, &Refusal{Server: c.options.Name, Method: protocol.MethodTextDocumentDiagnostic, Message: "its reply holds no list"}
	}
	return report.Items, nil
}
