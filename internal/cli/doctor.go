package cli

import "github.com/spf13/cobra"

func (*app) doctorCommands() []*cobra.Command { return nil }
