package tools

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// AppPrefix starts the name of every App server's tool.
const AppPrefix = "mcp__"

// AppLabel stands for those tools in events and metrics, since servers choose their names.
const AppLabel = "mcp_app"

// Apps returns the App servers' part of the configuration, which must not be changed.
func (c *Catalog) Apps() *config.Apps { return &c.apps }

// appTools describes the tools that App servers offer the model.
func appTools(offers *messages.Offers) (all []Info) {
	for _, server := range offers.GetApps() {
		for _, t := range server.GetTools() {
			if t.GetForModel() {
				all = append(all, Info{
					Name: t.GetPublicName(), Title: t.GetTitle(), Description: t.GetDescription(), InputSchema: t.GetInputSchema(),
					// One that does not say is assumed to be destructive.
					ReadOnly: t.GetReadOnly(), Destructive: !t.GetReadOnly(), Idempotent: t.GetIdempotent(),
				})
			}
		}
	}
	return all
}

// CallApp calls an App server's tool. A failure that the tool reports is a result.
func CallApp(ctx context.Context, backend Backend, call *messages.AppToolCall) (*messages.AppToolResult, error) {
	return messages.Expect[*messages.AppToolResult](backend.Call(ctx, AppLabel, call))
}

func callAppForModel(ctx context.Context, backend Backend, name string, arguments []byte) (*Result, error) {
	result, err := CallApp(ctx, backend, &messages.AppToolCall{Name: name, Arguments: arguments})
	if err != nil {
		return nil, err
	}
	if result.GetFailed() {
		return nil, messages.AppToolError.Errorf("%s", result.GetText())
	}
	text := result.GetText()
	if style, styled := ctx.Value(styleKey{}).(Style); styled {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = style.Span(Plain, line)
		}
		text = strings.Join(lines, "\n")
	}
	return &Result{Text: text, Structured: AppStructured(result), Message: result}, nil
}

// AppStructured returns the structured content that a model may see.
func AppStructured(result *messages.AppToolResult) json.RawMessage {
	if len(result.GetStructured()) == 0 {
		return json.RawMessage("{}")
	}
	return result.GetStructured()
}
