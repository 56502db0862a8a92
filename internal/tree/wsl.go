package tree

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// placeInWSL gives a session that belongs in a distro the scope "wsl:DISTRO", and
// its workspace as the distro names it. It leaves any other alone.
func (t *Tree) placeInWSL(ctx context.Context, caller *messages.Caller) error {
	if caller.GetScope() == config.NoScope {
		caller.Scope = ""
		return nil
	}
	workspace := wsl.Absolute(caller.GetWorkspace())
	named, belongs := wsl.Wanted(caller.GetScope(), workspace)
	if !belongs {
		return nil
	}
	installed, err := t.Distros(ctx)
	if err != nil {
		return err
	}
	c := &t.config.Load().Scope.WSL
	distro, err := wsl.Settle(c, installed, named, workspace)
	if err != nil {
		return err
	}
	if err := distro.Usable(); err != nil {
		return err
	}
	caller.Scope, caller.ScopeImplied = wsl.Scope(distro.Name), caller.GetScope() == ""
	caller.Workspace, err = t.distros.ToLinux(ctx, c, distro.Name, workspace)
	return err
}

// Distros lists the distros that are installed, and starts none.
func (t *Tree) Distros(ctx context.Context) ([]wsl.Distro, error) {
	exe, err := wsl.Find(&t.config.Load().Scope.WSL)
	if err != nil {
		return nil, err
	}
	return exe.Distros(ctx)
}

// WSLPaths returns a distro's translator, which knows the drives that are really
// mounted there. That starts the distro if it is stopped.
func (t *Tree) WSLPaths(ctx context.Context, distro string) (paths.WSL, error) {
	return t.distros.For(ctx, &t.config.Load().Scope.WSL, distro)
}

// wslTarget returns the way into a distro.
func wslTarget(c *config.Scope, distro string) (launch.Target, error) {
	exe, err := wsl.Find(&c.WSL)
	return exe.Target(distro), err
}

// intoWSL returns a request with its paths as the session's distro names them.
func (t *Tree) intoWSL(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	distro, isWSL := wsl.DistroOf(caller.GetScope())
	if !isWSL {
		return request, nil
	}
	return wsl.Translate(request, func(path string) (string, error) {
		return t.distros.ToLinux(ctx, &t.config.Load().Scope.WSL, distro, path)
	})
}
