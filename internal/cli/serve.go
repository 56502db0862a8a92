package cli

import "github.com/spf13/cobra"

func (*app) serveCommands() []*cobra.Command { return nil }
