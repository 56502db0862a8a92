package lspclient

import (
	_ "embed"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
)

// clientCapabilities offers UTF-16 alone, which users count in too. A server
// that answers with another encoding is believed.
//
//go:embed client_capabilities.json
var clientCapabilities string

// providers names the capability by which a server offers each method.
var providers = map[string]string{
	protocol.MethodTextDocumentCodeAction:           "codeActionProvider",
	protocol.MethodTextDocumentDefinition:           "definitionProvider",
	protocol.MethodTextDocumentDiagnostic:           "diagnosticProvider",
	protocol.MethodTextDocumentDocumentSymbol:       "documentSymbolProvider",
	protocol.MethodTextDocumentFormatting:           "documentFormattingProvider",
	protocol.MethodTextDocumentRangeFormatting:      "documentRangeFormattingProvider",
	protocol.MethodTextDocumentHover:                "hoverProvider",
	protocol.MethodTextDocumentImplementation:       "implementationProvider",
	protocol.MethodTextDocumentPrepareCallHierarchy: "callHierarchyProvider",
	protocol.MethodTextDocumentPrepareTypeHierarchy: "typeHierarchyProvider",
	protocol.MethodTextDocumentReferences:           "referencesProvider",
	protocol.MethodTextDocumentTypeDefinition:       "typeDefinitionProvider",
	protocol.MethodTextDocumentRename:               "renameProvider",
	protocol.MethodWorkspaceExecuteCommand:          "executeCommandProvider",
	protocol.MethodWorkspaceSymbol:                  "workspaceSymbolProvider",
}

// registration is a capability that the server added after the handshake.
type registration struct {
	ID      string         `json:"id"`
	Method  string         `json:"method"`
	Options jsontext.Value `json:"registerOptions"`

	watchers []watcher
}

// watcher is a glob, relative to base unless that is empty.
type watcher struct{ base, pattern string }

func (w *watcher) UnmarshalJSON(data []byte) error {
	var relative struct {
		Base    jsontext.Value `json:"baseUri"`
		Pattern string         `json:"pattern"`
	}
	if lspwire.Unmarshal(data, &relative) != nil {
		return lspwire.Unmarshal(data, &w.pattern)
	}
	var folder struct {
		URI File `json:"uri"`
	}
	if lspwire.Unmarshal(relative.Base, &folder) != nil {
		if err := lspwire.Unmarshal(relative.Base, &folder.URI); err != nil {
			return err
		}
	}
	w.base, w.pattern = string(folder.URI), relative.Pattern
	return nil
}

func (w watcher) matches(root, path string) bool {
	if w.base != "" {
		return paths.Within(w.base, path) && doublestar.MatchUnvalidated(w.pattern, paths.Relative(w.base, path))
	}
	return doublestar.MatchUnvalidated(w.pattern, filepath.ToSlash(path)) ||
		doublestar.MatchUnvalidated(w.pattern, paths.Relative(root, path))
}

func (r *registration) parseWatchers() {
	var options struct {
		Watchers []struct {
			Glob watcher `json:"globPattern"`
		} `json:"watchers"`
	}
	_ = lspwire.Unmarshal(r.Options, &options) // those before a malformed one still count
	for _, w := range options.Watchers {
		r.watchers = append(r.watchers, w.Glob)
	}
}

// offer returns the options with which the server offers a method.
func (c *Client) offer(method string) (jsontext.Value, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if options := c.capabilities[providers[method]]; options.Kind() == 't' || options.Kind() == '{' {
		return options, true
	}
	for _, r := range c.registrations {
		if r.Method == method {
			return r.Options, true
		}
	}
	return nil, false
}

// Offers reports whether the server has announced or registered a method.
func (c *Client) Offers(method string) bool {
	_, offered := c.offer(method)
	return offered
}

// offerOptions holds the members that we read from any capability's options.
type offerOptions struct {
	Resolve    bool     `json:"resolveProvider"`
	Commands   []string `json:"commands"`
	Identifier string   `json:"identifier"`
}

func (c *Client) optionsOf(method string) (options offerOptions) {
	raw, _ := c.offer(method)
	_ = lspwire.Unmarshal(raw, &options) // a bare "true" has no options
	return options
}

// ResolvesActions reports whether a listed code action may lack its edit.
func (c *Client) ResolvesActions() bool {
	return c.optionsOf(protocol.MethodTextDocumentCodeAction).Resolve
}

// HasCommand tells the server's own commands from those meant for an editor.
func (c *Client) HasCommand(name string) bool {
	return slices.Contains(c.optionsOf(protocol.MethodWorkspaceExecuteCommand).Commands, name)
}

// MendsImports reports whether the server offers edits to go with a file's move.
func (c *Client) MendsImports() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var workspace struct {
		Operations struct {
			WillRename any `json:"willRename"`
		} `json:"fileOperations"`
	}
	_ = lspwire.Unmarshal(c.capabilities["workspace"], &workspace) // absent: it does not
	return workspace.Operations.WillRename != nil
}

// TakesRanges reports whether a change may replace part of a document.
func (c *Client) TakesRanges() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sync struct {
		Change protocol.TextDocumentSyncKind `json:"change"`
	}
	if raw := c.capabilities["textDocumentSync"]; lspwire.Unmarshal(raw, &sync) != nil {
		_ = lspwire.Unmarshal(raw, &sync.Change) // a bare kind, or nothing
	}
	return sync.Change == protocol.TextDocumentSyncKindIncremental
}

// WantsSaves reports whether the server asks for didSave, and for the text with it.
func (c *Client) WantsSaves() (saves, withText bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sync struct {
		Save any `json:"save"`
	}
	if lspwire.Unmarshal(c.capabilities["textDocumentSync"], &sync) != nil {
		return true, false // a bare sync kind, for which editors send saves
	}
	options, hasOptions := sync.Save.(map[string]any)
	return hasOptions || sync.Save == true, options["includeText"] == true
}

// Encoding returns the unit in which the server counts columns.
func (c *Client) Encoding() position.Encoding {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch string(c.capabilities["positionEncoding"]) {
	case `"utf-8"`:
		return position.UTF8
	case `"utf-32"`:
		return position.UTF32
	}
	return position.UTF16
}

// Watches reports whether the server has asked to hear of changes to path.
func (c *Client) Watches(path string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.registrations {
		if slices.ContainsFunc(r.watchers, func(w watcher) bool { return w.matches(c.options.Root, path) }) {
			return true
		}
	}
	return false
}

// WatchedFolders returns the folders whose whole trees the server has asked to hear about.
func (c *Client) WatchedFolders() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var folders []string
	for _, r := range c.registrations {
		for _, w := range r.watchers {
			if w.base != "" && len(w.pattern) > 2 && w.pattern[:2] == "**" {
				folders = append(folders, w.base)
			}
		}
	}
	return folders
}
