package tree

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/ide"
	"github.com/toolkeeper-dev/toolkeeper/actors/scope"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

var ideKinds = []supervisor.Kind{{Name: ide.Kind}}

type ideService struct{ *ide.Service }

func (t *Tree) ideServices() []service {
	return []service{ideService{ide.NewService(ide.Options{
		Supervisor: t.supervisor, Config: &t.config.Load().IDE,
		Files: t.ideFiles, Distro: t.WSLPaths, OffersChanged: t.offers.wake,
	})}}
}

func (s ideService) Open(caller *messages.Caller) handler { return s.Handler(caller) }

func (s ideService) Reconfigure(_ context.Context, c *config.Config) error {
	s.Service.Reconfigure(&c.IDE)
	return nil
}

func (t *Tree) ideFiles(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	if scope.IsRemote(caller) {
		return t.onSite(ctx, caller, request)
	}
	return ide.FileServer{Files: t.host}.Handle(ctx, caller, request)
}

// ideFileService is how a site serves the IDE of its host. It is its own handler.
type ideFileService struct{ ide.FileServer }

func (t *Tree) ideSiteServices() []service {
	return []service{ideFileService{ide.FileServer{Files: t.host}}}
}

func (s ideFileService) Open(*messages.Caller) handler                           { return s }
func (ideFileService) Reconfigure(context.Context, *config.Config) error         { return nil }
func (ideFileService) Offer(context.Context, *messages.Caller, *messages.Offers) {}
func (ideFileService) Close()                                                    {}

// IDEs returns what knows the user's IDEs.
func (t *Tree) IDEs() *ide.Service {
	for _, s := range t.services {
		if found, is := s.(ideService); is {
			return found.Service
		}
	}
	return nil
}

// IDEOf returns a workspace's view of the IDEs, for a host that needs it between
// sessions. Unlike a session, it records no files and starts no scope. In is
// a scope, as in Caller.
func (t *Tree) IDEOf(ctx context.Context, workspace, in string) (_ *ide.Handler, err error) {
	caller := &messages.Caller{SessionId: "workspace " + in + " " + workspace, Workspace: workspace, Scope: in}
	if err = t.placeInWSL(ctx, caller); err == nil && !scope.IsRemote(caller) {
		caller.Workspace, err = t.folder(workspace)
	}
	return t.IDEs().Handler(caller), err
}
