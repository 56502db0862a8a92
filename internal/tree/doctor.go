package tree

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/scope"
	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/doctor"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Doctor checks whether a caller's session could work. It needs no open session.
// Mistakes are those of any configuration that is not in effect.
func (t *Tree) Doctor(ctx context.Context, caller *messages.Caller, request *messages.DoctorRequest, mistakes error) (*messages.DoctorResult, error) {
	host := &doctor.Host{
		Config: t.config.Load(), Mistakes: mistakes, CacheDir: t.host.CacheDir(), Caller: caller, Visit: t.visit, Status: t.Status,
		IDEs: func(ctx context.Context) ([]doctor.IDE, error) { return t.sightings(ctx, caller) },
		Apps: t.Apps().Servers,
	}
	return host.Run(ctx, request)
}

// DoctorStore has the doctor's last results.
func (t *Tree) DoctorStore() doctor.Store { return doctor.Store{CacheDir: t.host.CacheDir()} }

func (t *Tree) visit(ctx context.Context, caller *messages.Caller, visit *messages.DoctorVisit) (_ *messages.DoctorFindings, err error) {
	if distro, isWSL := wsl.DistroOf(caller.GetScope()); isWSL {
		if caller.Workspace, err = t.distros.ToLinux(ctx, &t.config.Load().Scope.WSL, distro, caller.GetWorkspace()); err != nil {
			return nil, err
		}
	}
	return messages.Expect[*messages.DoctorFindings](t.onSite(ctx, caller, visit))
}

func (t *Tree) sightings(ctx context.Context, caller *messages.Caller) (all []doctor.IDE, err error) {
	editors, err := t.IDEOf(ctx, caller.GetWorkspace(), caller.GetScope())
	if err != nil {
		return nil, err
	}
	seen, err := editors.Sightings(ctx)
	for _, sighting := range seen {
		all = append(all, doctor.IDE(sighting))
	}
	return all, err
}

// doctorService is its own handler, since it keeps nothing for a session.
type doctorService struct{ tree *Tree }

func (t *Tree) doctorServices() []service { return []service{doctorService{t}, otherDistros{tree: t}} }

func (d doctorService) Open(*messages.Caller) handler                   { return d }
func (doctorService) Reconfigure(context.Context, *config.Config) error { return nil }
func (doctorService) Close()                                            {}

func (doctorService) Offer(_ context.Context, _ *messages.Caller, offers *messages.Offers) {
	offers.Tools = append(offers.Tools, doctor.Tool)
}

func (doctorService) Takes(request proto.Message) bool {
	switch request.(type) {
	case *messages.DoctorRequest, *messages.DoctorVisit:
		return true
	}
	return false
}

func (d doctorService) Handle(ctx context.Context, caller *messages.Caller, request proto.Message) (proto.Message, error) {
	t := d.tree
	if asked, isRun := request.(*messages.DoctorRequest); isRun {
		return t.Doctor(ctx, caller, asked, nil)
	}
	site := &doctor.Site{Config: t.config.Load(), Env: t.host, Caller: caller, Remote: t.site, Status: t.Status}
	// A trial's calls would otherwise be made in the mode of the call that asks for them.
	mode := site.Mode()
	ctx = session.WithMode(ctx, mode)
	site.Open = func(workspace string) (doctor.Session, error) {
		// In an agent's tree, the numbered ids are its host's to give.
		return t.open(&messages.Caller{SessionId: "doctor " + workspace, Scope: scope.Local, Workspace: workspace, Mode: mode, Brief: true})
	}
	return site.Examine(ctx, request.(*messages.DoctorVisit)), nil
}
