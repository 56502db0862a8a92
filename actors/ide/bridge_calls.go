package ide

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Handle implements supervisor.Child. Done asks only for the connection.
func (b *bridge) Handle(ctx context.Context, request proto.Message) (result proto.Message, err error) {
	result = &messages.Done{}
	switch m := request.(type) {
	case *messages.BridgeRefreshRequest:
		if err = b.refresh(ctx); ctx.Err() != nil {
			nudge(b.outdated) // with more patience, for the next turn
		}
	case *messages.BridgeCallRequest:
		var texts []string
		texts, err = b.call(ctx, m.GetTool(), m.GetArgumentsJson())
		result = &messages.BridgeCallResult{Texts: texts}
	}
	if err != nil && b.socket.hasEnded() {
		// Not ErrLost: a restart would take the connection back before Run has seen why it ended.
		<-ctx.Done()
	}
	return result, err
}

func (b *bridge) call(ctx context.Context, tool string, arguments json.RawMessage) (texts []string, err error) {
	result, err := b.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	}
	if refusal, is := errors.AsType[*jsonrpc.Error](err); is {
		var detail string
		_ = json.Unmarshal(refusal.Data, &detail) // only Neovim's has words
		return nil, b.failed(tool, refusal.Message+" "+detail)
	} else if err != nil {
		return nil, b.failed(tool, err.Error())
	}
	for _, content := range result.Content {
		if text, is := content.(*mcp.TextContent); is {
			texts = append(texts, strings.ToValidUTF8(text.Text, "\uFFFD"))
		}
	}
	if result.IsError {
		return nil, b.failed(tool, strings.Join(texts, " "))
	}
	return texts, nil
}

func (e *editor) failed(tool, words string) error {
	return messages.IDEError.Errorf("%s failed in %s: %s", tool, e.name, e.quote(words))
}

// ask calls a tool that takes no arguments.
func (b *bridge) ask(ctx context.Context, tool string) ([]byte, error) {
	texts, err := b.call(ctx, tool, json.RawMessage("{}"))
	return []byte(strings.Join(texts, "\n")), err
}

// refresh fetches what can be fetched. Each part counts as soon as it has come.
func (b *bridge) refresh(ctx context.Context) error {
	a := b.now().abilities
	if a == nil {
		return b.errClosed()
	}
	tabs, selected := a.first(openEditorsTool, openedPathsTool), a.first(currentSelectionTool, latestSelectionTool)
	if tabs == "" && selected == "" {
		// Any answer shows that it still talks to us, and that its earlier pushes have arrived.
		_, err := b.session.ListTools(ctx, nil)
		return err
	}
	var at int
	b.update(func(s *state) { at = s.tick() })
	// The latest selection can outlive its file, so it stands in only for pushes that we were not there for.
	selectionTools := []string{selected}
	if selected == currentSelectionTool && !b.snapshot().listed && a.first(latestSelectionTool) != "" {
		selectionTools = append(selectionTools, latestSelectionTool)
	}
	// One at a time: Neovim leaves Nagle's algorithm on, which holds a second answer back for 40 ms.
	var err error
	if tabs != "" {
		err = b.fetchTabs(ctx, tabs, at)
	}
	if selected != "" {
		err = cmp.Or(err, b.fetchSelection(ctx, selectionTools, at))
	}
	if a.first(workspaceFoldersTool) != "" && slices.ContainsFunc(b.snapshot().mentions, (*mention).adrift) {
		err = cmp.Or(err, b.anchorMentions(ctx))
	}
	return err
}

func (b *bridge) fetchTabs(ctx context.Context, tool string, at int) error {
	text, err := b.ask(ctx, tool)
	if err != nil {
		return err
	}
	tabs, err := parseTabs(tool, string(text))
	if err != nil {
		return b.failed(tool, err.Error())
	}
	b.update(func(s *state) { s.list(tabs, at) })
	return nil
}

// fetchSelection keeps what was pushed if no editor has the focus.
func (b *bridge) fetchSelection(ctx context.Context, tools []string, at int) error {
	for _, tool := range tools {
		text, err := b.ask(ctx, tool)
		if err != nil {
			return err
		}
		if fetched, ok := parseSelection(text); ok {
			b.update(func(s *state) { s.choose(fetched, at) })
			break
		}
	}
	return nil
}

func (m *mention) adrift() bool {
	return m.dir == "" && !path.IsAbs(m.path) && !paths.IsWindows(m.path)
}

// anchorMentions asks what relative paths start from: Neovim's lock does not follow :cd.
func (b *bridge) anchorMentions(ctx context.Context) error {
	text, err := b.ask(ctx, workspaceFoldersTool)
	var said struct{ RootPath string }
	if err != nil || json.Unmarshal(text, &said) != nil || said.RootPath == "" {
		return ctx.Err() // the lock's folder will do
	}
	b.update(func(s *state) {
		s.mentions = slices.Clone(s.mentions)
		for i, m := range s.mentions {
			if m.adrift() {
				s.mentions[i] = &mention{m.path, said.RootPath, m.first, m.last}
			}
		}
	})
	return nil
}
