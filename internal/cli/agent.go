package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/toolkeeper-dev/toolkeeper/internal/site"
	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
)

// agentCommand takes its configuration from its host, over the wire.
func (a *app) agentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "agent",
		Short:  "Serve another machine's toolkeeper on stdin and stdout.",
		Hidden: true,
		Args:   withUsage(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			in, out := wire.Stdio()
			// A write to a host that has gone must not kill us before the tree is stopped.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
			return site.Serve(command.Context(), in, out, zerolog.New(a.stderr).Level(zerolog.WarnLevel).With().Timestamp().Logger())
		},
	}
}
