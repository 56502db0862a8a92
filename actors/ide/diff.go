package ide

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// What openDiff answers.
const (
	diffSaved    = "FILE_SAVED"
	diffRejected = "DIFF_REJECTED"
	diffClosed   = "TAB_CLOSED"
)

// proposal is a draft of one file. It remembers the file as it first read it,
// so a change on disk while the user looks is a conflict.
type proposal struct {
	draft *edit.Draft
	path  string
	// text is what would be written.
	text string
}

func propose(ctx context.Context, files Files, caller *messages.Caller, path string) (*proposal, error) {
	p := &proposal{draft: edit.NewDraft(files, caller.GetWorkspace(), maxFileBytes), path: path}
	err := p.draft.Create(ctx, path, false, true)
	if err == nil {
		p.text, err = p.draft.Text(ctx, path)
	}
	return p, err
}

func (p *proposal) replace(ctx context.Context, start, end int, text string) (err error) {
	mapper := position.NewMapper(p.text, position.Dialect{})
	change := protocol.TextEdit{Range: protocol.Range{Start: mapper.Position(start), End: mapper.Position(end)}, NewText: text}
	if err = p.draft.Edit(ctx, p.path, []protocol.TextEdit{change}, position.Dialect{}); err == nil {
		p.text, err = p.draft.Text(ctx, p.path)
	}
	return err
}

// find returns the one place of old in the text, or all of it for "".
func (p *proposal) find(old, name string) (start, end int, err error) {
	if old == "" {
		return 0, len(p.text), nil
	}
	if !strings.Contains(p.text, old) {
		old = strings.ReplaceAll(old, "\n", "\r\n")
	}
	switch start = strings.Index(p.text, old); {
	case start < 0:
		return 0, 0, messages.FSEditNotFound.Errorf("old_text is not in %s; read the file, and copy the text exactly", name)
	case strings.LastIndex(p.text, old) != start:
		return 0, 0, messages.FSAmbiguousEdit.Errorf("old_text occurs more than once in %s; give more of the text around it", name)
	}
	return start, start + len(old), nil
}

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
	files, err := h.service.options.Files(ctx, caller)
	if err != nil {
		return nil, err
	}
	result := &messages.IdeDiffResult{Ide: m.name, Path: m.place.relative(own), Outcome: messages.DiffUnchanged}
	p, err := propose(ctx, files, caller, own)
	if err != nil {
		return nil, err
	}
	start, end, err := p.find(request.GetOldText(), result.GetPath())
	if err == nil {
		err = p.replace(ctx, start, end, request.GetNewText())
	}
	if err != nil || len(p.draft.Plan().GetChanges()) == 0 {
		return result, err
	}
	// The user is not asked about what could not be written.
	if err := edit.Check(ctx, files, p.draft.Plan(), caller); err != nil {
		return nil, err
	}

	names := m.place.names(own)
	// Neovim knows a diff's tab by these two signs. Without them it closes the file's own buffer.
	tab := fmt.Sprintf("✻ [toolkeeper] %s (%s) ⧉", phrase(names[len(names)-1], 60), rand.Text()[:6])
	// Last, since Neovim then reads the file again.
	defer h.closeTab(ctx, m, tab)
	accepted, text, err := h.review(ctx, m, own, tab, p.text)
	if err != nil || !accepted {
		result.Outcome = messages.DiffRejected
		return result, err
	}
	proposed := p.text
	if text != proposed {
		if err := p.replace(ctx, 0, len(p.text), text); err != nil {
			return nil, err
		}
	}
	if result.Outcome = messages.DiffAccepted; p.text != proposed {
		result.Outcome = messages.DiffAmended
	}
	result.Edit, err = p.write(ctx, files, caller)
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

func (p *proposal) write(ctx context.Context, files Files, caller *messages.Caller) (*messages.EditResult, error) {
	plan := p.draft.Plan()
	// The IDE may have saved the text itself.
	if now, err := readText(ctx, files, p.path, p.path); len(plan.GetChanges()) > 0 && (err != nil || now != p.text) {
		if err := edit.Write(ctx, files, plan, caller); err != nil {
			return nil, err
		}
	}
	return &messages.EditResult{Files: edit.Describe(plan, caller.GetWorkspace())}, nil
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
