package profile

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (r *rustStrategy) Rename(ctx context.Context, v *mirror.Visit, rename Rename) (lspclient.WorkspaceEdit, []string, error) {
	if trouble := r.state().trouble(); trouble != "" && !strings.Contains(r.state().Message, "cargo check failed") {
		return lspclient.WorkspaceEdit{}, nil, messages.LSPServerError.Errorf("rust-analyzer has not loaded the whole project, so a rename could miss uses: %s", trouble)
	}
	edit, unseen, err := r.wholeProject.Rename(ctx, v, rename)
	if err != nil || !r.declaresItem(ctx, rename.OldName, edit) {
		return edit, unseen, err
	}
	// Code that cfg turns off, and the bodies of macros, refer to nothing.
	inside, _, err := r.mentions(ctx, rename.OldName)
	if err != nil {
		return edit, nil, err
	}
	left, err := r.leftBehind(ctx, v, rename.OldName, edit, inside, func(_ *mirror.Document, targets lspclient.Locations) bool { return len(targets) == 0 })
	return edit, append(unseen, left...), err
}

// declaresItem tells an edit of something that other code can name from one of a
// local variable.
func (r *rustStrategy) declaresItem(ctx context.Context, name string, edit lspclient.WorkspaceEdit) bool {
	files := edit.EditedFiles()
	if len(files) != 1 {
		return len(files) > 1
	}
	text, err := r.Mirror.Read(ctx, files[0])
	item := regexp.MustCompile(`\b(pub(\(.*\))?|fn|struct|enum|trait|type|const|static|mod|macro_rules!)\s+` + regexp.QuoteMeta(name) + `\b`)
	return err == nil && item.MatchString(text.Text)
}

// Move is refused where the server would answer with no edits, as if none were needed.
func (r *rustStrategy) Move(ctx context.Context, v *mirror.Visit, from, to string) (lspclient.WorkspaceEdit, error) {
	if filepath.Dir(from) != filepath.Dir(to) {
		return lspclient.WorkspaceEdit{}, messages.LSPUnsupported.Errorf("rust-analyzer rewrites paths only for a module that stays in its folder")
	}
	return r.puller.Move(ctx, v, from, to)
}

func (r *rustStrategy) Unformatted(ctx context.Context, _ *mirror.Visit, d *mirror.Document) error {
	diagnostics, err := r.Pull(ctx, d.URI)
	if err != nil {
		return err
	}
	return r.refuseSyntaxErrors(d, diagnostics, "syntax-error")
}
