package lsp

import (
	"context"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/identifier"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// symbolKinds is indexed by the protocol's numbers.
var symbolKinds = []string{
	"symbol", "file", "module", "namespace", "package", "class", "method", "property", "field", "constructor",
	"enum", "interface", "function", "variable", "constant", "string", "number", "boolean", "array", "object",
	"key", "null", "enum member", "struct", "event", "operator", "type parameter",
}

// symbol is any of the protocol's three forms of one.
type symbol struct {
	Name      string             `json:"name"`
	Kind      lspclient.Number   `json:"kind"`
	Container string             `json:"containerName"`
	Location  lspclient.Location `json:"location"`
	Range     lspclient.Range    `json:"range"`
	Selection *lspclient.Range   `json:"selectionRange"`
	Children  []symbol           `json:"children"`
}

func (s symbol) where() lspclient.Range {
	if s.Selection != nil {
		return *s.Selection
	}
	return s.Location.Range
}

func (s symbol) kind() string {
	if int(s.Kind) >= len(symbolKinds) {
		return symbolKinds[0]
	}
	return symbolKinds[s.Kind]
}

// unconverted is the best that can be said of a position in a file that we cannot read.
func unconverted(p lspclient.Position) *messages.Position {
	return &messages.Position{Line: int32(p.Line) + 1, Character: int32(p.Character) + 1}
}

// whole returns the range of the whole declaration.
func (s symbol) whole() lspclient.Range {
	if s.Selection != nil {
		return s.Range
	}
	return s.Location.Range
}

// offset returns where the symbol's name is. Many servers give only the range
// of the whole declaration.
func (s symbol) offset(text *mirror.Text) int {
	span := text.Span(s.where())
	parts := nameParts(s.Name)
	if len(parts) == 0 {
		return span.Start
	}
	return span.Start + max(0, identifier.Index(text.Text[span.Start:span.End], parts[len(parts)-1]))
}

// describe places a symbol at its name, so that the position serves for a rename.
func (s symbol) describe(path string, text *mirror.Text) *messages.Symbol {
	described := &messages.Symbol{Name: s.Name, Kind: s.kind(), Path: path, Container: s.Container}
	if text == nil {
		described.Position = unconverted(s.where().Start)
		return described
	}
	described.Position = text.User.Place(s.offset(text))
	return described
}

func (c call) symbols(ctx context.Context, query string) (*messages.SymbolsResult, error) {
	if query != "" {
		return c.search(ctx, query)
	}
	if err := c.require(protocol.MethodTextDocumentDocumentSymbol, "list symbols"); err != nil {
		return nil, err
	}
	found, err := c.documentSymbols(ctx, c.document.Path)
	if err != nil {
		return nil, err
	}
	result := &messages.SymbolsResult{Path: c.name(c.document.Path)}
	c.outline(result, found, "", 0)
	return result, nil
}

func (c call) documentSymbols(ctx context.Context, path string) (found []symbol, err error) {
	params := &protocol.DocumentSymbolParams{TextDocument: protocol.TextDocumentIdentifier{URI: uri.File(path)}}
	err = c.client.Request(ctx, protocol.MethodTextDocumentDocumentSymbol, params, &found)
	return found, err
}

func (c call) outline(result *messages.SymbolsResult, siblings []symbol, container string, depth int32) {
	slices.SortStableFunc(siblings, func(a, b symbol) int { return a.where().Start.Compare(b.where().Start) })
	for _, s := range siblings {
		if container != "" {
			s.Container = container
		}
		described := s.describe(result.GetPath(), c.document.Text)
		described.Depth = depth
		result.Symbols = append(result.Symbols, described)
		c.outline(result, s.Children, s.Name, depth+1)
	}
}

func (c call) search(ctx context.Context, query string) (*messages.SymbolsResult, error) {
	if err := c.require(protocol.MethodWorkspaceSymbol, "search for symbols"); err != nil {
		return nil, err
	}
	if err := c.strategy.Settle(ctx); err != nil {
		return nil, err
	}
	gap, err := c.strategy.Index(ctx, c.visit, query)
	if err != nil {
		return nil, err
	}
	var found []symbol
	if err := c.client.Request(ctx, protocol.MethodWorkspaceSymbol, &protocol.WorkspaceSymbolParams{Query: query}, &found); err != nil {
		return nil, err
	}

	result := &messages.SymbolsResult{Query: query}
	if gap != "" {
		result.Gaps = []string{gap}
	}
	texts := map[string]*mirror.Text{}
	for _, s := range found {
		path := string(s.Location.File)
		text, read := texts[path]
		if !read {
			text, err = c.mirror.Read(ctx, path)
			if messages.CodeOf(err) == messages.FSNotFound {
				continue // an index that has yet to catch up
			}
			texts[path] = text
		}
		result.Symbols = append(result.Symbols, s.describe(c.name(path), text))
	}
	return result, nil
}
