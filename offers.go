package toolkeeper

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/internal/mcpserver"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
)

// Tools lists what [Session.Call] accepts now: the tools of [Keeper.Tools], and
// those of the session's scope, its IDE and the App servers.
func (s *Session) Tools(ctx context.Context) ([]Tool, error) {
	offers, err := tools.OffersOf(ctx, s.session)
	if err != nil {
		return nil, err
	}
	var all []Tool
	for _, info := range s.keeper.catalog.Load().Tools(offers) {
		all = append(all, Tool(info))
	}
	return all, nil
}

// ToolsChanged returns a channel that is closed when the answer of
// [Session.Tools] may next have changed. Take it before asking.
func (s *Session) ToolsChanged() <-chan struct{} { return s.keeper.tree.OffersChanged() }

func (s *Session) toolSource() mcpserver.Source {
	return mcpserver.Source{Catalog: s.keeper.catalog.Load, Backend: s.session, Changed: s.ToolsChanged}
}
