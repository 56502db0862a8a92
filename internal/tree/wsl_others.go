package tree

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// otherDistros has a file in another distro's share served by that distro. It is
// the service, and with a session's scope also that session's handler.
type otherDistros struct {
	tree  *Tree
	scope string
}

func (o otherDistros) Open(caller *messages.Caller) handler {
	return otherDistros{o.tree, caller.GetScope()}
}

func (otherDistros) Reconfigure(context.Context, *config.Config) error         { return nil }
func (otherDistros) Offer(context.Context, *messages.Caller, *messages.Offers) {}
func (otherDistros) Close()                                                    {}

func (o otherDistros) Takes(request proto.Message) bool {
	own, inWSL := wsl.DistroOf(o.scope)
	_, isOther := wsl.OtherDistro(&o.tree.config.Load().Scope.WSL, own, request)
	return inWSL && isOther
}

func (o otherDistros) Handle(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	distro, _ := wsl.OtherDistro(&o.tree.config.Load().Scope.WSL, "", request)
	// All of that distro is outside the session's workspace.
	guest := &messages.Caller{Scope: wsl.Scope(distro), Workspace: "/", Mode: messages.Mode_MODE_READ_ONLY}
	if caller.GetMode() == messages.Mode_MODE_DANGER_FULL_ACCESS {
		guest.Mode = caller.GetMode()
	}
	if err := o.tree.placeInWSL(ctx, guest); err != nil {
		return nil, err
	}
	result, err := o.tree.onSite(session.WithMode(ctx, guest.GetMode()), guest, request)
	if err == nil {
		wsl.FromOtherDistro(distro, result)
	}
	return result, err
}
