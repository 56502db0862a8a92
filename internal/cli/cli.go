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

	"github.com/alecthomas/kong"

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

type commands struct {
	MCP     mcpCommand     `cmd:"" name:"mcp" help:"Serve the tools to an MCP client on stdin and stdout."`
	Check   checkCommand   `cmd:"" help:"Report the errors and warnings in files or folders."`
	Call    callCommand    `cmd:"" help:"Call one tool and print its result."`
	Install installCommand `cmd:"" help:"Install pinned language servers into the user's cache."`
	Plugin  pluginCommand  `cmd:"" hidden:"" help:"Serve the DeepSeek Harness plugin on stdin and stdout."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// app is what a command works with.
type app struct {
	stdin          io.ReadCloser
	stdout, stderr *stream
	open           opener
}

// Main runs the command in os.Args, and exits.
func Main() {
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

func (a *app) dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	helped := false
	parser, err := kong.New(&commands{},
		kong.Name("toolkeeper"),
		kong.Description("Supervised language servers for coding agents."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
		kong.Writers(a.stdout, a.stderr),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Vars{"servers": installable()},
	)
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if helped {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w; see toolkeeper --help", err)
	}
	return command.Run(a)
}

type versionCommand struct{}

func (versionCommand) Run(a *app) error {
	_, err := fmt.Fprintln(a.stdout, "toolkeeper", version.String())
	return err
}
