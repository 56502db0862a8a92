package ide

import (
	"bytes"
	"context"
	"strings"

	"go.lsp.dev/protocol"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxFileBytes is the largest file that is read, or sent to an IDE.
const maxFileBytes = 8 << 20

// Files is a machine's file system.
type Files interface {
	edit.Source
	edit.Committer
}

// FileServer does the tools' file work on the machine that has the files. It keeps
// nothing between requests.
type FileServer struct{ Files Files }

// Takes reports whether a request is for Handle.
func (FileServer) Takes(request proto.Message) bool {
	switch request.(type) {
	case *messages.IdeReadRequest, *messages.IdeDraftRequest, *messages.IdeWriteRequest:
		return true
	}
	return false
}

// Handle implements session.Handler.
func (s FileServer) Handle(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	switch m := request.(type) {
	case *messages.IdeReadRequest:
		return s.read(ctx, caller, m)
	case *messages.IdeDraftRequest:
		return s.draft(ctx, caller, m.GetDiff())
	case *messages.IdeWriteRequest:
		return s.write(ctx, caller, m)
	}
	return nil, messages.Internal.Errorf("%s is no file work of an IDE's", proto.MessageName(request))
}

func (s FileServer) read(ctx context.Context, caller *messages.Caller, request *messages.IdeReadRequest) (*messages.IdeReadResult, error) {
	if !request.GetWantText() {
		info, err := s.Files.Stat(ctx, request.GetPath())
		return &messages.IdeReadResult{IsFile: err == nil && info.Mode().IsRegular()}, err
	}
	raw, err := s.Files.ReadFile(ctx, request.GetPath(), maxFileBytes)
	if err != nil {
		return nil, err
	}
	file, err := textfile.Decode(paths.Relative(caller.GetWorkspace(), request.GetPath()), raw)
	return &messages.IdeReadResult{IsFile: true, Text: file.Text}, err
}

func (s FileServer) draft(ctx context.Context, caller *messages.Caller, diff *messages.IdeDiffRequest) (*messages.IdeDraft, error) {
	p, err := propose(ctx, s.Files, caller, diff.GetFilePath())
	if err != nil {
		return nil, err
	}
	start, end, err := p.find(diff.GetOldText(), paths.Relative(caller.GetWorkspace(), p.path))
	if err == nil {
		err = p.replace(ctx, start, end, diff.GetNewText())
	}
	basis := fileChange(p.draft.Plan())
	if basis != nil {
		basis.NewContent = nil
	}
	return &messages.IdeDraft{Text: p.text, Basis: basis}, err
}

func (s FileServer) write(ctx context.Context, caller *messages.Caller, request *messages.IdeWriteRequest) (*messages.IdeDraft, error) {
	p, err := propose(ctx, s.Files, caller, request.GetPath())
	if err == nil {
		err = p.replace(ctx, 0, len(p.text), request.GetText())
	}
	if err != nil {
		return nil, err
	}
	plan, basis := p.draft.Plan(), proto.CloneOf(request.GetBasis())
	switch change := fileChange(plan); {
	case change == nil:
		// The user undid the change, or the IDE saved it itself.
		if basis.NewContent, err = s.Files.ReadFile(ctx, p.path, maxFileBytes); !bytes.Equal(basis.GetNewContent(), basis.GetOldContent()) {
			plan.Changes = []*messages.PathChange{basis}
		}
	case change.GetNewPath() != basis.GetNewPath() || !proto.Equal(change.GetOldFingerprint(), basis.GetOldFingerprint()):
		err = messages.LSPWriteConflict.Errorf("%s changed on disk while the user reviewed it, so nothing was written; read it, and propose the change again",
			paths.Relative(caller.GetWorkspace(), p.path))
	default:
		err = edit.Write(ctx, s.Files, plan, caller)
	}
	return &messages.IdeDraft{Text: p.text, Edit: &messages.EditResult{Files: edit.Describe(plan, caller.GetWorkspace())}}, err
}

// fileChange passes over the folders that a new file needs.
func fileChange(plan *messages.EditPlan) *messages.PathChange {
	for _, change := range plan.GetChanges() {
		if change.GetKind() == messages.PathKind_PATH_KIND_FILE {
			return change
		}
	}
	return nil
}

// proposal is a draft of one file.
type proposal struct {
	draft *edit.Draft
	path  string
	// text is what would be written.
	text string
}

func propose(ctx context.Context, files Files, caller *messages.Caller, path string) (*proposal, error) {
	// First, so that the user is not asked in vain, and nothing is learnt of a file that is out of bounds.
	target, err := files.RealPath(ctx, path)
	if err == nil {
		err = edit.Check(ctx, files, &messages.EditPlan{Changes: []*messages.PathChange{{NewPath: target}}}, caller)
	}
	if err != nil {
		return nil, err
	}
	p := &proposal{draft: edit.NewDraft(files, caller.GetWorkspace(), maxFileBytes), path: path}
	if err = p.draft.Create(ctx, path, false, true); err == nil {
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
