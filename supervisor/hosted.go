package supervisor

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Host runs a plain actor in the tree's sessions branch, under a name that no
// live one has. At Shutdown the actor is sent Closing, and must stop itself. It
// survives its own panics (see Failer), and sees neither Stopping nor Stopped.
func (s *Supervisor) Host(name string, a actor.Actor) (*Ref, error) {
	message := hostActor{newReply[*Ref](), name, a}
	return message.ask(context.Background(), s.sessions, message)
}

type hostActor struct {
	reply[*Ref]
	name  string
	actor actor.Actor
}

// sessions is the branch of the hosted actors.
type sessions struct {
	sup     *Supervisor
	names   map[string]string // by actor id
	byName  map[string]*Ref
	closing bool
	giveUp  *time.Timer
}

func newSessions(sup *Supervisor) *sessions {
	return &sessions{sup: sup, names: make(map[string]string), byName: make(map[string]*Ref)}
}

func (s *sessions) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case hostActor:
		message.send(s.host(ctx, message))
	case *actor.Terminated:
		name := s.names[message.Who.Id]
		delete(s.names, message.Who.Id)
		if ref := s.byName[name]; ref != nil && ref.pid.Equal(message.Who) {
			delete(s.byName, name)
		}
	case Closing:
		s.close()
	case killAll:
		if s.giveUp == nil {
			s.giveUp = sendAfter(ctx, abandonAfter, abandon{})
		}
	case abandon:
		for name, ref := range s.byName {
			s.sup.abandoned.Add(1)
			s.sup.logger.Error().Str("session", name).Msg("abandoned a session whose calls did not return")
			ctx.Stop(ref.pid)
		}
	}
	if s.closing && len(s.names) == 0 {
		stopTimer(s.giveUp)
		ctx.Stop(ctx.Self())
	}
}

func (s *sessions) host(ctx actor.Context, message hostActor) (*Ref, error) {
	if s.closing {
		return nil, errShutDown()
	}
	if namesake := s.byName[message.name]; namesake != nil {
		select {
		case <-namesake.Done(): // its Terminated is on the way
		default:
			return nil, messages.InvalidArgument.Errorf("session %q is already open; close it or choose another id", message.name)
		}
	}
	ref := s.sup.spawn(ctx, "session", message.actor)
	s.names[ref.pid.Id], s.byName[message.name] = message.name, ref
	return ref, nil
}

func (s *sessions) close() {
	if s.closing {
		return
	}
	s.closing = true
	for _, ref := range s.byName {
		ref.Send(Closing{})
	}
}
