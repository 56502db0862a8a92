package tree

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/mcpapp"
	"github.com/toolkeeper-dev/toolkeeper/actors/scope"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

var appKinds = []supervisor.Kind{{Name: mcpapp.Kind}}

func (t *Tree) appServices() []service {
	return []service{apps{mcpapp.NewService(t.supervisor, t.host, &t.config.Load().Apps, t.offers.wake)}}
}

// Apps returns the App servers, for what a host asks of them outside any session.
func (t *Tree) Apps() *mcpapp.Service {
	for _, s := range t.services {
		if a, is := s.(apps); is {
			return a.Service
		}
	}
	return nil
}

// apps is its own handler, since it keeps nothing for a session.
type apps struct{ *mcpapp.Service }

func (a apps) Open(*messages.Caller) handler  { return a }
func (apps) Takes(request proto.Message) bool { return mcpapp.Takes(request) }
func (apps) Close()                           {}

// Handle withholds a workspace that is on another machine, since the servers run on this one.
func (a apps) Handle(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	if scope.IsRemote(caller) {
		caller = &messages.Caller{SessionId: caller.GetSessionId()}
	}
	return a.Service.Handle(ctx, caller, request)
}

func (a apps) Reconfigure(ctx context.Context, c *config.Config) error {
	return a.Service.Reconfigure(ctx, &c.Apps)
}

func (a apps) Offer(ctx context.Context, _ *messages.Caller, offers *messages.Offers) {
	offers.Apps = a.Servers(ctx)
}
