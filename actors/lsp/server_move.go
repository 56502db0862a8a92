package lsp

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (c call) move(ctx context.Context, query *messages.ImportQuery) (*messages.Proposal, error) {
	if err := c.strategy.Settle(ctx); err != nil {
		return nil, err
	}
	edit, err := c.strategy.Move(ctx, c.visit, query.GetFrom(), query.GetTo())
	if err == nil && c.openDoubtful(ctx, edit) {
		edit, err = c.strategy.Move(ctx, c.visit, query.GetFrom(), query.GetTo())
	}
	if err != nil {
		return nil, err
	}
	draft := c.newDraft()
	if err := c.draft(ctx, draft, edit); err != nil {
		return nil, err
	}
	if err := draft.Rename(ctx, query.GetFrom(), query.GetTo(), false, false); err != nil {
		return nil, err
	}
	return c.propose(ctx, draft)
}
