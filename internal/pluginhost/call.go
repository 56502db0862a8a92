package pluginhost

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/actors/lsp"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (h *host) callTool(ctx context.Context, call *messages.ToolCall) (reply *messages.ToolReply, err error) {
	now := h.setup.Load()
	if err := now.unusable(); err != nil {
		return nil, err
	}
	err = h.sessions.use(ctx, now, call.GetSession(), func(ctx context.Context, s *liveSession) error {
		writes := &guard{shim: h.shim, files: h.tree.Files(), workspace: call.GetSession().GetCwd()}
		result, err := now.catalog.Call(lsp.WithGuard(ctx, writes), s, call.GetName(), []byte(call.GetArgumentsJson()))
		if err == nil {
			reply = &messages.ToolReply{Text: result.Text, StructuredJson: string(result.Structured), Hunks: hunks(writes.written)}
		}
		return err
	})
	return reply, err
}
