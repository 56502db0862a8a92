package lsp

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// warm starts a file's servers, so that a later call finds them ready.
func (r request) warm(ctx context.Context, m *messages.WarmRequest) (*messages.Done, error) {
	_, targets, err := r.route(ctx, m.GetFilePath())
	for _, target := range targets {
		// A server that nobody asked for and nobody installed is no failure to show.
		if _, missing := target.Locate(ctx, r.env); missing == nil {
			r.supervisor.Start(r.spec(target), r.caller.GetSessionId())
		}
	}
	return &messages.Done{}, err
}
