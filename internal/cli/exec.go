package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolkeeper-dev/toolkeeper/actors/scope"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// exitNotRun is our own failure, as env and docker have it, apart from any command's status.
const exitNotRun exitStatus = 125

func (a *app) execCommand() *cobra.Command {
	var flags sessionFlags
	command := &cobra.Command{
		Use:               "exec -- COMMAND [ARGUMENT...]",
		Short:             "Run a command in a sandboxed scope.",
		Long:              "Runs a command in a scope (default: local), with our stdin, stdout and stderr. Exits as it does, or with 125 if it could not be run.",
		Example:           "  toolkeeper exec -- go test ./...\n  toolkeeper exec --scope ssh:build --workspace src/app -- sh -c 'make | tail'",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: files,
		RunE: func(command *cobra.Command, argv []string) error {
			return a.runInScope(command.Context(), flags, &messages.ShellRunRequest{Argv: argv, Stream: true})
		},
	}
	command.Flags().SetInterspersed(false)
	flags.addTo(command)
	return command
}

func (a *app) shellCommand() *cobra.Command {
	var flags sessionFlags
	command := &cobra.Command{
		Use:               "shell [-- COMMAND [ARGUMENT...]]",
		Short:             "Open a terminal in a sandboxed scope.",
		Long:              "Runs your login shell, or a command, on a terminal in a scope (default: local). Exits as it does.",
		ValidArgsFunction: files,
		RunE: func(command *cobra.Command, argv []string) error {
			return a.runInScope(command.Context(), flags, &messages.ShellRunRequest{Argv: argv, Terminal: terminalSize()})
		},
	}
	command.Flags().SetInterspersed(false)
	flags.addTo(command)
	return command
}

func (a *app) runInScope(ctx context.Context, flags sessionFlags, request *messages.ShellRunRequest) error {
	if _, inDistro := wsl.Wanted("", wsl.Absolute(flags.workspace())); !inDistro {
		flags.Scope = cmp.Or(flags.Scope, scope.Local)
	}
	session, shutdown, err := a.start(flags, true)
	var result *messages.ShellRunResult
	if err == nil {
		defer shutdown()
		result, err = a.attach(ctx, session, request)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return exitInterrupted
	case err != nil:
		a.stderr.complain("toolkeeper", err)
		return exitNotRun
	}
	_, _ = io.WriteString(a.stderr, result.GetStderr()) // why a program could not be started
	for _, note := range result.GetNotes() {
		// Someone who runs a command wants its own output; the doctor has the gaps.
		if !strings.HasPrefix(note, scope.PartialNote) && flags.mode() != messages.Mode_MODE_DANGER_FULL_ACCESS {
			a.stderr.complain("toolkeeper", errors.New(note))
		}
	}
	if result.GetExitCode() != 0 {
		return exitStatus(result.GetExitCode())
	}
	return nil
}
