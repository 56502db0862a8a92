package lsp

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/lsproute"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// maxStderrTail is all of a server's stderr that is ever shown, so no more is kept.
const maxStderrTail = 16 << 10

// prepare returns the profile's settings, with the user's merged over them.
func (s *server) prepare(ctx context.Context, command lsproute.Command) (*profile.Launch, error) {
	launch, err := s.profileSettings(ctx, command)
	if err != nil {
		return nil, err
	}
	launch.InitializationOptions = overlay(launch.InitializationOptions, s.target.InitializationOptions)
	launch.Configuration = overlay(launch.Configuration, s.target.Configuration)
	for name := range launch.Variables {
		if value, set := s.target.Env[name]; set {
			launch.Variables[name] = value
		}
	}
	return launch, nil
}

func (s *server) profileSettings(ctx context.Context, command lsproute.Command) (*profile.Launch, error) {
	launch := &profile.Launch{Env: s.env, Executable: command.Executable, Root: s.target.Root, Trusted: s.target.Trusted}
	if s.profile.Prepare == nil {
		return launch, nil
	}
	return launch, s.profile.Prepare(ctx, launch)
}

// overlay merges objects key by key; any other value of the user's replaces ours.
func overlay(ours, users any) any {
	base, baseIsObject := ours.(map[string]any)
	over, overIsObject := users.(map[string]any)
	switch {
	case users == nil:
		return ours
	case !baseIsObject || !overIsObject:
		return users
	}
	merged := maps.Clone(base)
	for key, value := range over {
		merged[key] = overlay(base[key], value)
	}
	return merged
}

// adopt takes up the profile of a server that was started through a command we
// did not know. It is started again only if the profile had something to say
// before the handshake.
func (s *server) adopt(ctx context.Context, known *profile.Profile, command lsproute.Command) (*profile.Launch, error) {
	s.profile = known
	s.memory.identified.Store(known)
	own, err := s.profileSettings(ctx, command)
	if err != nil {
		return nil, supervisor.Permanent(err)
	}
	if own.InitializationOptions != nil || own.Variables != nil || known.PrivateHome {
		return nil, fmt.Errorf("%w: it turned out to be %s", supervisor.ErrRestart, known.Name)
	}
	return s.prepare(ctx, command)
}

func (s *server) spawn(command lsproute.Command, launch *profile.Launch) (env.Process, error) {
	variables := command.Variables
	for name, value := range launch.Variables {
		variables = variables.With(name, value)
	}
	spec := proc.Spec{
		Path: command.Executable, Args: s.target.Args, Dir: s.target.Root, Env: variables,
		StderrBytes: int(min(s.target.MaxStderrBytes, maxStderrTail)),
	}
	if s.profile.PrivateTemp {
		spec.ScratchEnv = []string{"TMPDIR"}
	}
	if s.profile.PrivateHome {
		spec.ScratchEnv = append(spec.ScratchEnv, "XDG_CACHE_HOME", "HOME")
	}
	return s.env.Spawn(spec)
}

func (s *server) connect(link *supervisor.Link, launch *profile.Launch) {
	s.client = lspclient.New(s.process.Stdout(), lspclient.Options{
		Name:                  s.target.ID,
		Root:                  s.target.Root,
		InitializationOptions: launch.InitializationOptions,
		MaxMessageBytes:       s.target.MaxMessageBytes,
		Logger:                link.Logger(),
		OnProgress:            func() { s.reportProgress(link) },
		Observe: func(method string, params []byte) {
			if s.shaken.Load() {
				s.strategy.Observe(method, params)
			}
		},
		Mend:         func(refusal *lspclient.Refusal) bool { return s.shaken.Load() && s.strategy.Mend(refusal) },
		Acknowledges: func(method string) bool { return s.shaken.Load() && slices.Contains(s.profile.EditorRequests, method) },
	})
	languages := map[string]string{}
	for _, e := range s.target.ExtensionToLanguage {
		languages[e.Ext] = e.Language
	}
	s.mirror = mirror.New(mirror.Options{
		Client: s.client, Env: s.env,
		Root: s.target.Root, Watched: s.target.Surroundings, Workspace: s.target.Workspace,
		Languages: languages, FallbackLanguage: s.target.ExtensionToLanguage[0].Language,
		MaxDocumentBytes: s.limits.MaxDocumentBytes,
	})
}
