package pluginhost

import (
	"context"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// toolRows says, by the start of a tool's name, which row it needs.
var toolRows = map[string]string{"lsp_": config.LSPRow, "ide_": config.IDERow}

func (h *host) callTool(ctx context.Context, call *messages.ToolCall) (reply *messages.ToolReply, err error) {
	now := h.setup.Load()
	for prefix, row := range toolRows {
		if err := now.unusable(row); err != nil && strings.HasPrefix(call.GetName(), prefix) {
			return nil, err
		}
	}
	err = h.sessions.use(ctx, now, call.GetSession(), func(ctx context.Context, s *liveSession) error {
		writes := &guard{shim: h.shim, files: s.files, workspace: call.GetSession().GetCwd()}
		result, err := now.catalog.Call(edit.WithGuard(ctx, writes), s, call.GetName(), []byte(call.GetArgumentsJson()))
		if err == nil {
			reply = &messages.ToolReply{Text: result.Text, StructuredJson: string(result.Structured), Hunks: hunks(writes.written)}
		}
		return err
	})
	return reply, err
}
