package lsp

import (
	"context"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/identifier"
	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (c call) rename(ctx context.Context, request *messages.RenameRequest) (*messages.Proposal, error) {
	offset, err := c.document.User.Locate(&messages.Position{Line: request.GetLine(), Character: request.GetCharacter()})
	if err != nil {
		return nil, err
	}
	if err := c.require(protocol.MethodTextDocumentRename, "rename"); err != nil {
		return nil, err
	}
	if err := c.strategy.Settle(ctx); err != nil {
		return nil, err
	}
	rename := profile.Rename{Document: c.document, Offset: offset, OldName: identifier.At(c.document.Text.Text, offset), NewName: request.GetNewName()}
	edit, unseen, err := c.strategy.Rename(ctx, c.visit, rename)
	if err == nil && c.openDoubtful(ctx, edit) {
		edit, unseen, err = c.strategy.Rename(ctx, c.visit, rename)
	}
	if err != nil {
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
	proposal.OldName = rename.OldName
	if len(proposal.GetPlan().GetChanges()) > 0 {
		for _, path := range unseen {
			proposal.UnseenFiles = append(proposal.UnseenFiles, c.name(path))
		}
	}
	return proposal, nil
}
