package ide

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// What openDiff answers.
const (
	diffSaved    = "FILE_SAVED"
	diffRejected = "DIFF_REJECTED"
	diffClosed   = "TAB_CLOSED"
)

func (h *Handler) diff(ctx context.Context, caller *messages.Caller, request *messages.IdeDiffRequest) (*messages.IdeDiffResult, error) {
	if len(request.GetNewText()) > maxFileBytes {
		return nil, messages.FSTooLarge.Errorf("new_text is over %d MiB; propose a smaller change", maxFileBytes>>20)
	}
	m, _, err := h.connect(ctx, diffing)
	if err != nil {
		return nil, err
	}
	own, err := m.file(request.GetFilePath())
	if err != nil {
		return nil, err
	}
	result := &messages.IdeDiffResult{Ide: m.name, Path: m.place.relative(own), Outcome: messages.DiffUnchanged}
	proposed, err := messages.Expect[*messages.IdeDraft](h.service.options.Files(ctx, caller, &messages.IdeDraftRequest{
		Diff: &messages.IdeDiffRequest{FilePath: own, OldText: request.GetOldText(), NewText: request.GetNewText()},
	}))
	if err != nil || proposed.GetBasis() == nil {
		return result, err
	}

	names := m.place.names(own)
	// Neovim knows a diff's tab by these two signs. Without them it closes the file's own buffer.
	tab := fmt.Sprintf("✻ [toolkeeper] %s (%s) ⧉", phrase(names[len(names)-1], 60), rand.Text()[:6])
	// Last, since Neovim then reads the file again.
	defer h.closeTab(ctx, m, tab)
	accepted, text, err := h.review(ctx, m, own, tab, proposed.GetText())
	if err != nil || !accepted {
		result.Outcome = messages.DiffRejected
		return result, err
	}
	written, err := messages.Expect[*messages.IdeDraft](h.service.options.Files(ctx, caller,
		&messages.IdeWriteRequest{Path: own, Text: text, Basis: proposed.GetBasis()}))
	if result.Outcome, result.Edit = messages.DiffAccepted, written.GetEdit(); written.GetText() != proposed.GetText() {
		result.Outcome = messages.DiffAmended
	}
	if m.place.secret(h.service.config.Load().SecretFiles, own) {
		for _, file := range result.GetEdit().GetFiles() {
			file.Diff = ""
		}
	}
	return result, err
}

// review waits for the user, however long they take.
func (h *Handler) review(ctx context.Context, m *match, own, tab, proposed string) (accepted bool, text string, err error) {
	supervisor.ReportProgress(ctx, &messages.Progress{Message: m.name + ": waiting for the user to accept or reject the change"})
	texts, err := h.call(ctx, m, openDiffTool, map[string]any{
		"old_file_path": m.spelt(own), "new_file_path": m.spelt(own), "new_file_contents": proposed, "tab_name": tab,
	})
	switch {
	case messages.CodeOf(err) != "":
		return false, "", messages.CodeOf(err).Errorf("nothing was written: %s", messages.AsError(err).GetMessage())
	case err != nil:
		return false, "", err
	case len(texts) > 1 && texts[0] == diffSaved:
		return true, texts[1], nil
	case len(texts) > 0 && texts[0] == diffSaved:
		return true, proposed, nil
	case len(texts) > 0 && (texts[0] == diffRejected || texts[0] == diffClosed):
		return false, "", nil
	}
	return false, "", m.failed(openDiffTool, "nothing was written, since it gave no verdict but: "+strings.Join(texts, " "))
}

// closeTab also runs when the call was cancelled, so that no dead diff is left on the screen.
func (h *Handler) closeTab(ctx context.Context, m *match, tab string) {
	if m.now().abilities == nil {
		return
	}
	ctx, cancel := h.limit(context.WithoutCancel(ctx), true)
	defer cancel()
	// Neovim has this tool but does not list it, and the user may have closed the tab.
	_, _ = h.call(ctx, m, closeTabTool, map[string]any{"tab_name": tab})
}
