package toolkeeper

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// DoctorOptions configures [Doctor]. The zero value works.
type DoctorOptions struct {
	Options
	// Session describes the session that should work.
	Session SessionOptions
	// WSLPath, if set, replaces scope.wslPath.
	WSLPath string
}

// Doctor checks whether a session can work, in a tree of its own. It answers also
// where [New] or [Keeper.Session] would fail, and reports why. A repair that needs
// the user's consent is declined.
func Doctor(ctx context.Context, options DoctorOptions, request *messages.DoctorRequest) (_ *messages.DoctorResult, err error) {
	c, mistakes := config.Load(options.ConfigFile)
	if mistakes == nil {
		mistakes = tree.Check(c)
	}
	if mistakes != nil {
		c = config.Default()
	}
	if given := options.WSLPath; filepath.Base(given) != given && given != "" {
		if options.WSLPath, err = filepath.Abs(given); err != nil {
			return nil, err
		}
	}
	c.Scope.WSL.Path = cmp.Or(options.WSLPath, c.Scope.WSL.Path)
	t, err := tree.New(tree.Options{Config: c, Logger: options.Logger, OnEvent: options.OnEvent, CacheDir: options.CacheDir})
	if err != nil {
		return nil, err
	}
	s := options.Session
	caller := &messages.Caller{Workspace: cmp.Or(s.Workspace, "."), Scope: s.Scope, Mode: s.Mode, Trusted: s.Trust}
	result, err := t.Doctor(options.Logger.WithContext(ctx), caller, request, mistakes)
	return result, errors.Join(err, t.Close(context.WithoutCancel(ctx)))
}
