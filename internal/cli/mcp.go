package cli

import (
	"context"
)

type mcpCommand struct {
	Session sessionFlags `embed:""`
}

func (c *mcpCommand) Run(ctx context.Context, a *app) error {
	session, shutdown, err := a.start(c.Session, false)
	if err != nil {
		return err
	}
	defer shutdown()
	if err := session.ServeMCP(ctx, a.stdin, a.stdout); err != nil {
		a.stderr.complain("toolkeeper: the MCP connection broke", err)
		return exitFailed
	}
	return nil
}
