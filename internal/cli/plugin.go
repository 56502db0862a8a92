package cli

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/internal/pluginhost"
)

// pluginCommand takes its configuration from the harness, over the wire.
type pluginCommand struct{}

func (pluginCommand) Run(ctx context.Context, a *app) error {
	if err := pluginhost.Serve(ctx, a.stdin, a.stdout); err != nil {
		a.stderr.complain("toolkeeper", err)
		return exitFailed
	}
	return nil
}
