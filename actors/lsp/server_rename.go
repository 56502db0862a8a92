package lsp

import (
	"context"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/identifier"
	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (c call) rename(ctx context.Context, request *messages.RenameRequest) (*messages.Proposal, error) {
	at, err := c.find(ctx, request, protocol.MethodTextDocumentRename, "rename")
	if err != nil {
		return nil, err
	}
	c = at.call
	// A private member's name starts with "#".
	if name := strings.TrimPrefix(request.GetNewName(), "#"); c.profile.TakesAnyName && !identifier.IsValid(name) {
		return nil, messages.InvalidArgument.Errorf("new_name is %q, which is not an identifier", request.GetNewName())
	}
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
