package lsp

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (c call) newDraft() *edit.Draft {
	return edit.NewDraft(c.env, c.target.Workspace, c.limits.MaxDocumentBytes)
}

// draft adds a server's edit to a draft.
func (c call) draft(ctx context.Context, draft *edit.Draft, workspaceEdit lspclient.WorkspaceEdit) error {
	for _, step := range workspaceEdit.Steps() {
		if err := c.draftStep(ctx, draft, step); err != nil {
			return err
		}
	}
	return nil
}

func (c call) draftStep(ctx context.Context, draft *edit.Draft, step lspclient.Step) error {
	for _, file := range []lspclient.File{step.Document.File, step.File, step.From, step.To} {
		if file != "" && !filepath.IsAbs(string(file)) {
			return messages.LSPServerError.Errorf("%s wants to change %q, which is not a file; nothing was written", c.target.ID, file)
		}
	}
	options := step.Options
	switch edits, plain := lspclient.TextEdits(step.Edits); {
	case step.Kind == "create" && step.File != "":
		return draft.Create(ctx, string(step.File), options.Overwrite, options.IgnoreIfExists)
	case step.Kind == "rename" && step.From != "" && step.To != "":
		return draft.Rename(ctx, string(step.From), string(step.To), options.Overwrite, options.IgnoreIfExists)
	case step.Kind == "delete" && step.File != "":
		return draft.Delete(ctx, string(step.File), options.Recursive, options.IgnoreIfNotExists)
	case step.Document.File == "" || !plain:
		return messages.LSPServerError.Errorf("%s sent a malformed edit; nothing was written", c.target.ID)
	case len(edits) > 0:
		return draft.Edit(ctx, string(step.Document.File), edits, c.mirror.Dialect())
	}
	return nil
}

// propose ends a draft. The draft read the files after the server did, so its
// edits fit only if none has changed in between. Later changes are for the
// commit to catch.
func (c call) propose(ctx context.Context, draft *edit.Draft) (*messages.Proposal, error) {
	plan := draft.Plan()
	changed, err := c.visit.Changed(ctx, append(edit.Paths(plan), c.document.Path))
	if err != nil {
		return nil, err
	}
	if changed != "" {
		return nil, messages.LSPWriteConflict.Errorf("%s changed while the edit was being computed; nothing was written. Ask again", c.name(changed))
	}
	return &messages.Proposal{Plan: plan}, nil
}

// openDoubtful opens the files in which the server may not count as we do, and
// reports whether there were any: servers that read a file themselves disagree
// on whether its byte order mark takes up a column. The edit must then be
// computed again.
func (c call) openDoubtful(ctx context.Context, workspaceEdit lspclient.WorkspaceEdit) bool {
	opened := false
	for _, step := range workspaceEdit.Steps() {
		path := string(step.Document.File)
		onFirstLine := slices.ContainsFunc(step.Edits, func(e lspclient.TextEdit) bool { return e.Range != nil && e.Range.Start.Line == 0 })
		if !onFirstLine || c.mirror.IsOpen(path) {
			continue
		}
		if text, err := c.mirror.Read(ctx, path); err == nil && text.BOM {
			_, err = c.visit.Open(ctx, path)
			opened = opened || err == nil
		}
	}
	return opened
}

// requireUTF8 refuses early what the draft would refuse after the server's work.
func (c call) requireUTF8() error {
	if line := c.document.InvalidLine; line != 0 {
		return messages.FSNotText.Errorf("line %d of %s is not valid UTF-8, and an edit would damage it; save the file as UTF-8", line, c.name(c.document.Path))
	}
	return nil
}
