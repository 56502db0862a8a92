package tree

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// placeInWSL gives a session that belongs in a distro the scope "wsl:DISTRO", and
// its workspace as the distro names it. It leaves any other alone.
func (*Tree) placeInWSL(context.Context, *messages.Caller) error { return nil }

// wslTarget returns the way into a distro.
func wslTarget(*config.Scope, string) (launch.Target, error) {
	return nil, messages.ScopeUnreachable.Errorf("this build cannot reach WSL")
}

// intoWSL returns a request with its paths as the session's distro names them.
func (*Tree) intoWSL(_ context.Context, _ *messages.Caller, request proto.Message) (proto.Message, error) {
	return request, nil
}
