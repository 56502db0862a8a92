package lsp

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// runCommand runs an action's command, and adds the edits that the server asks
// for meanwhile to the draft. The server is shown each as if it were made, since
// it computes the next from that text.
func (c call) runCommand(ctx context.Context, draft *edit.Draft, chosen action, preview bool) error {
	if !slices.Contains(c.profile.EditCommands, chosen.command.Name) {
		if preview {
			return messages.LSPUnsupported.Errorf("%q runs the server's command %s, which may write by itself, so it has no dry run; apply it without dry_run",
				chosen.Title, chosen.command.Name)
		}
		supervisor.ForbidReplay(ctx)
	}
	show := func(workspaceEdit lspclient.WorkspaceEdit) {
		for _, path := range workspaceEdit.EditedFiles() {
			if text, err := draft.Text(ctx, path); err == nil && c.mirror.IsSource(path) {
				c.visit.Preview(path, text)
			}
		}
	}
	if chosen.Edit != nil {
		show(*chosen.Edit)
	}

	var (
		mu       sync.Mutex
		ended    bool
		draftErr error
	)
	stop := c.client.AcceptEdits(func(workspaceEdit lspclient.WorkspaceEdit) error {
		mu.Lock()
		defer mu.Unlock()
		if ended {
			return context.Canceled
		}
		if draftErr == nil {
			draftErr = c.draft(ctx, draft, workspaceEdit)
		}
		if draftErr == nil {
			show(workspaceEdit)
		}
		return draftErr
	})
	err := c.client.Request(ctx, protocol.MethodWorkspaceExecuteCommand, chosen.command, nil)
	if err == nil {
		// Some servers reply first, and ask for the edit straight after.
		err = c.client.CatchUp(ctx)
	}
	stop()
	mu.Lock()
	defer mu.Unlock()
	ended = true
	return cmp.Or(draftErr, err)
}
