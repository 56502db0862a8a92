// Package cli is the toolkeeper command.
//
// Commands reach the tree only through the root package or a host. Stdout carries
// results or protocol and nothing else. On a terminal, text from files and servers is
// shown with its control characters escaped; into a pipe it goes as it is.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
)

// exitStatus is an error that has been reported already, and leaves only a status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	exitFailed      exitStatus = 1
	exitUndecided   exitStatus = 2 // also a mistake in the usage or the configuration
	exitInterrupted exitStatus = 130
)

// shutdownTimeout leaves room for a language server's default shutdown and kill grace.
const shutdownTimeout = 12 * time.Second

// app is what a command works with.
type app struct {
	stdin          io.ReadCloser
	stdout, stderr *stream
	open           opener
}

// Main runs the command in os.Args, and exits.
func Main() {
	launch.SelfIsAgent.Store(true)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the process at once
		// A write to a pipe that nobody reads cannot be cancelled.
		time.AfterFunc(shutdownTimeout+time.Second, func() { os.Exit(int(exitInterrupted)) })
	})
	a := &app{stdin: os.Stdin, stdout: newStream(os.Stdout), stderr: newStream(os.Stderr), open: openSession}
	os.Exit(a.run(ctx, os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	err := a.dispatch(ctx, args)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	a.stderr.complain("toolkeeper", err)
	return int(exitUndecided)
}

// dispatch uses cobra because it calls no method by reflection, which would keep
// the linker from dropping unused code and cost 4 MB of resident memory.
func (a *app) dispatch(ctx context.Context, args []string) error {
	root := &cobra.Command{
		Use:           "toolkeeper",
		Short:         "Supervised language servers and sandboxes for coding agents.",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(a.mcpCommand(), a.checkCommand(), a.callCommand(), a.installCommand(), a.versionCommand())
	root.AddCommand(a.execCommand(), a.shellCommand(), a.statusCommand(), a.logsCommand(), a.restartCommand(), a.pluginCommand(), a.agentCommand())
	root.AddCommand(a.serveCommand(), a.doctorCommand(), a.schemaCommand())
	root.SetOut(a.stdout) // before the completion command takes it
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.HasSubCommands() { // it would print its help, which a shell would take for the script
			command.RunE = func(command *cobra.Command, _ []string) error {
				return usageError(command, errors.New("name bash, zsh, fish or powershell"))
			}
		}
		if command.Args != nil {
			command.Args = withUsage(command.Args)
		}
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetFlagErrorFunc(usageError)
	// We report the errors, which leaves only a line of debugging that PowerShell shows at each tab.
	root.SetErr(io.Discard)
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	return root.ExecuteContext(ctx)
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version.",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "toolkeeper", version.String())
			return err
		},
	}
}
