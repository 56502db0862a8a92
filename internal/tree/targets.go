package tree

import (
	"maps"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// target returns the way to a remote scope's machine.
func target(c *config.Scope, scope string) (launch.Target, error) {
	if distro, isWSL := wsl.DistroOf(scope); isWSL {
		return wslTarget(c, distro)
	}
	if host, isSSH := strings.CutPrefix(scope, "ssh:"); isSSH {
		return launch.SSH(host, c.SSHArgs)
	}
	if words := c.Launchers[scope]; words != nil {
		return launch.Prefix(words), nil
	}
	known := append([]string{"local", "wsl[:DISTRO]", "ssh:HOST"}, slices.Sorted(maps.Keys(c.Launchers))...)
	return nil, messages.InvalidArgument.Errorf("there is no scope %.60q; give one of %s, or add it to scope.launchers", scope, strings.Join(known, ", "))
}
