package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/logfile"
	"github.com/toolkeeper-dev/toolkeeper/internal/shared"
)

func (a *app) serveCommand() *cobra.Command {
	var flags sessionFlags
	var serve toolkeeper.ServeOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the tree that agents share, with a status page and metrics.",
		Long: "Runs the tree that --shared attaches to, until it is interrupted.\n" +
			"With --http it prints the address of its status page, which holds the token for /mcp.\n" +
			"--workspace, --scope, --mode and --trust are for the sessions of /mcp alone.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			for _, name := range []string{"workspace", "scope", "mode", "trust"} {
				if serve.HTTP == "" && command.Flags().Changed(name) {
					return fmt.Errorf("--%s is for the sessions of /mcp, and so needs --http; a --shared client gives its own", name)
				}
			}
			return a.serve(command.Context(), flags, serve)
		},
	}
	command.Flags().StringVar(&serve.HTTP, "http", "", "serve the status page, /mcp and /metrics on `ADDRESS`, which must be on loopback; port 0 is any that is free")
	command.Flags().BoolVar(&serve.OnDemand, "on-demand", false, "how --shared starts it")
	_ = command.Flags().MarkHidden("on-demand") // it fails only for a flag that is not there
	flags.addForOwnTree(command)
	return command
}

func (a *app) serve(ctx context.Context, flags sessionFlags, serve toolkeeper.ServeOptions) error {
	options, session, err := a.options(flags, false)
	if err != nil {
		return err
	}
	options.Role, serve.Session = "", session
	serve.Ready = func(url string) {
		if url != "" {
			fmt.Fprintln(a.stdout, url)
		}
	}
	if serve.OnDemand {
		cacheDir, err := env.CacheDir("")
		if err != nil {
			return err
		}
		// Its client reads our streams only until we are ready.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		options.Logger = logfile.In(cacheDir, "shared").Logger()
		serve.Ready = func(string) { fmt.Fprintln(a.stdout, shared.Ready) }
	}
	keeper, shutdown, err := openKeeper(options)
	if err != nil {
		return err
	}
	defer shutdown()
	return keeper.Serve(ctx, serve)
}
