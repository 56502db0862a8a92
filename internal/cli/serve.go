package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolkeeper-dev/toolkeeper"
)

func (a *app) serveCommands() []*cobra.Command {
	var flags sessionFlags
	var address string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve a page on which the configured MCP Apps can be opened.",
		Long:  "Prints the page's address, which holds a token, and serves until it is interrupted.",
		Args:  withUsage(cobra.NoArgs),
		RunE:  func(command *cobra.Command, _ []string) error { return a.serve(command.Context(), flags, address) },
	}
	command.Flags().StringVar(&address, "http", "127.0.0.1:0", "listen on `ADDRESS`, which must be on loopback; port 0 is any that is free")
	flags.addTo(command)
	return []*cobra.Command{command}
}

func (a *app) serve(ctx context.Context, flags sessionFlags, address string) error {
	session, shutdown, err := a.start(flags, true)
	if err != nil {
		return err
	}
	defer shutdown()
	return session.(*toolkeeper.Session).ServeApps(ctx, address, func(url string) { fmt.Fprintln(a.stdout, url) })
}
