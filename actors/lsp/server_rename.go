package lsp

import (
	"context"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (c call) rename(ctx context.Context, request *messages.RenameRequest) (*messages.Proposal, error) {
	at, err := c.find(ctx, request, protocol.MethodTextDocumentRename, "rename")
	if err != nil {
		return nil, err
	}
	c = at.call
	rename := profile.Rename{Document: c.document, Offset: at.offset, OldName: at.name, NewName: request.GetNewName()}
	edit, unseen, err := c.strategy.Rename(ctx, c.visit, rename)
	if err == nil && c.openDoubtful(ctx, edit) {
		edit, unseen, err = c.strategy.Rename(ctx, c.visit, rename)
	}
	if err = at.explain(err); err != nil {
		return nil, err
	}

	draft := c.newDraft()
	if err := c.draft(ctx, draft, edit); err != nil {
		return nil, err
	}
	proposal, err := c.propose(ctx, draft)
	if err != nil {
		return nil, err
	}
	proposal.Subject = at.subject(len(edit.Steps()) > 0)
	if len(proposal.GetPlan().GetChanges()) > 0 {
		proposal.UnseenFiles = c.names(unseen)
	}
	return proposal, nil
}
