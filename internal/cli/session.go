package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// sessionFlags are shared by the commands that run tools.
type sessionFlags struct {
	Workspace, Config, Scope, Mode, LogLevel string
	Trust, Shared                            bool
}

func (f *sessionFlags) addTo(command *cobra.Command) {
	f.addForOwnTree(command)
	command.Flags().BoolVar(&f.Shared, "shared", false, "use the language servers and scopes of the shared tree, starting it if need be")
}

func (f *sessionFlags) addForOwnTree(command *cobra.Command) {
	f.Mode = "workspace-write"
	flags := command.Flags()
	flags.StringVar(&f.Workspace, "workspace", "", "work in `DIR` (default: the current folder)")
	flags.StringVar(&f.Config, "config", "", "read `FILE` (default: $TOOLKEEPER_CONFIG, else toolkeeper/config.yaml in the user's config folder)")
	flags.StringVar(&f.Scope, "scope", "", "run commands, files and servers in `SCOPE`: local, wsl[:DISTRO], ssh:HOST, a name in scope.launchers, or none")
	flags.BoolVar(&f.Trust, "trust", false, "let the workspace's own code run even where servers are not confined")
	completeFlag(command, "workspace", folders)
	completeFlag(command, "config", files)
	completeFlag(command, "scope", words("local", "wsl", "none"))
	addChoice(command, &f.Mode, "mode", "what tools may write", "read-only", "workspace-write", "danger-full-access")
	addChoice(command, &f.LogLevel, "log-level", "what to log on stderr (default: warn for mcp, else error)", "trace", "debug", "info", "warn", "error", "disabled")
}

// session is the part of [toolkeeper.Session] that commands use.
type session interface {
	Call(ctx context.Context, name string, arguments json.RawMessage) (*toolkeeper.Result, error)
	Do(ctx context.Context, request proto.Message) (proto.Message, error)
	ServeMCP(ctx context.Context, in io.ReadCloser, out io.Writer) error
}

// opener starts a tree with one session. Shutdown stops both.
type opener func(toolkeeper.Options, toolkeeper.SessionOptions) (_ session, shutdown func(), _ error)

func openKeeper(options toolkeeper.Options) (_ *toolkeeper.Keeper, shutdown func(), _ error) {
	keeper, err := toolkeeper.New(options)
	return keeper, func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if err := keeper.Close(ctx); err != nil {
			options.Logger.Warn().Err(err).Msg("shutdown was cut short")
		}
	}, err
}

func openSession(options toolkeeper.Options, sessionOptions toolkeeper.SessionOptions) (session, func(), error) {
	keeper, shutdown, err := openKeeper(options)
	if err != nil {
		return nil, nil, err
	}
	s, err := keeper.Session(sessionOptions)
	if err != nil {
		shutdown()
		return nil, nil, err
	}
	return s, shutdown, nil
}

// start opens the session that the flags describe. A brief one serves a single
// command, whose user need not hear of a crash that it recovered from.
func (a *app) start(flags sessionFlags, brief bool) (session, func(), error) {
	options, sessionOptions, err := a.options(flags, brief)
	if err != nil {
		return nil, nil, err
	}
	return a.open(options, sessionOptions)
}

func (a *app) options(flags sessionFlags, brief bool) (toolkeeper.Options, toolkeeper.SessionOptions, error) {
	level := zerolog.WarnLevel
	if brief {
		level = zerolog.ErrorLevel
	}
	if flags.LogLevel != "" {
		var err error
		if level, err = zerolog.ParseLevel(flags.LogLevel); err != nil {
			return toolkeeper.Options{}, toolkeeper.SessionOptions{}, err
		}
	}
	var logs io.Writer = a.stderr
	if a.stderr.terminal {
		logs = zerolog.ConsoleWriter{Out: a.stderr, NoColor: true, TimeFormat: time.TimeOnly}
	}
	options := toolkeeper.Options{ConfigFile: flags.Config, Logger: zerolog.New(logs).Level(level).With().Timestamp().Logger()}
	if !brief {
		options.Role = "mcp"
	}
	var err error
	if flags.Shared {
		options.Shared, err = os.Executable()
	}
	return options, toolkeeper.SessionOptions{Workspace: flags.workspace(), Scope: flags.Scope, Mode: flags.mode(), Trust: flags.Trust, Brief: brief}, err
}

func (f sessionFlags) mode() messages.Mode { return messages.ModeLabelled(f.Mode) }

func (f sessionFlags) workspace() string { return cmp.Or(f.Workspace, ".") }

// remote reports whether the command line's paths are on a machine that has none of ours.
func (f sessionFlags) remote() bool {
	return !slices.Contains([]string{"", "none", "local", "wsl"}, strings.Split(f.Scope, ":")[0])
}
