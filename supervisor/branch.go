package supervisor

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Messages from the Supervisor's methods, beside *call.
type (
	withdrawn  struct{ call *call }
	release    struct{ holder string }
	startChild struct {
		spec   *Spec
		holder string
	}
	restartChild struct {
		reply[struct{}]
		key string
	}
	retireChild struct {
		reply[struct{}]
		key string
	}
	listChildren struct {
		reply[[]*messages.ChildStatus]
	}
)

// Messages from links, timers and the branch itself.
type (
	entered struct {
		from  *incarnation
		state messages.ChildState
	}
	progressed struct{ from *incarnation }
	tick       struct{ slot *slot }
	reaped     struct{ actorID string }
	panicked   struct {
		actorID string
		cause   error
	}
)

// branch is the actor of one kind. It holds a slot for each child.
type branch struct {
	sup      *Supervisor
	kind     Kind
	self     *Ref
	slots    map[string]*slot        // by key
	retiring map[string]*slot        // by key; out of slots, but still running
	live     map[string]*incarnation // by actor id
	queue    []*slot                 // those that want to start, oldest first
	admitted uint64
	closing  bool
	now      time.Time // when the current message was received
}

func newBranch(sup *Supervisor, kind Kind) *branch {
	return &branch{
		sup: sup, kind: kind,
		slots: make(map[string]*slot), retiring: make(map[string]*slot), live: make(map[string]*incarnation),
	}
}

func (b *branch) Receive(ctx actor.Context) {
	b.now = time.Now()
	if s := b.apply(ctx.Message()); s != nil {
		s.advance()
	}
	if len(b.queue) > 0 {
		b.startQueued(ctx)
	}
	if b.closing && len(b.live) == 0 {
		ctx.Stop(ctx.Self())
	}
}

// apply records what a message says, and returns the slot that it is about.
func (b *branch) apply(message any) *slot {
	switch m := message.(type) {
	case *call:
		if b.closing {
			m.Fail(errShutDown())
			return nil
		}
		s := b.use(m.spec, m.Holder)
		s.admit(m)
		return s
	case withdrawn:
		if s := m.call.slot; s != nil {
			s.withdraw(m.call)
			return s
		}
	case startChild:
		if !b.closing {
			s := b.use(m.spec, m.holder)
			s.keepUp = true
			return s
		}
	case release:
		for _, s := range b.slots {
			s.release(m.holder)
		}
	case restartChild:
		return b.restart(m)
	case retireChild:
		b.retire(m)
	case setMaxLive:
		b.kind.MaxLive = int(m)
	case listChildren:
		m.send(b.status(), nil)
	case tick:
		m.slot.wakeAt = time.Time{}
		return m.slot
	case Closing:
		b.closing = true
		for _, s := range b.slots {
			s.retire()
		}
	case killAll:
		for _, run := range b.live {
			run.actor.Send(stop{})
		}
	default:
		return b.applyReport(message)
	}
	return nil
}

// applyReport is apply for what generations say. Their links can outlive them,
// so what those send counts only while the generation is in service.
func (b *branch) applyReport(message any) *slot {
	switch m := message.(type) {
	case handled:
		m.from.slot.onHandled(m)
		return m.from.slot
	case entered:
		if !m.from.stopping() {
			m.from.slot.setState(m.state)
			return m.from.slot
		}
	case progressed:
		if !m.from.stopping() {
			m.from.slot.onProgress()
			return m.from.slot
		}
	case pinged:
		if m.from.ping == m.ping {
			m.from.slot.onPinged(m.err)
			return m.from.slot
		}
	case exited:
		m.from.slot.onExit(m.err)
	case panicked:
		if run := b.live[m.actorID]; run != nil {
			run.slot.stop(reasonCrash, m.cause)
		}
	case *actor.Terminated:
		// It overtakes ordinary messages, so queue behind the generation's last reports.
		b.self.Send(reaped{m.Who.Id})
	case reaped:
		s := b.live[m.actorID].slot
		delete(b.live, m.actorID)
		s.onReaped()
		return s
	}
	return nil
}

// use returns the slot for spec, new if need be, leased to holder.
func (b *branch) use(spec *Spec, holder string) *slot {
	s := b.slots[spec.Key]
	if s == nil {
		s = &slot{branch: b, spec: spec, policy: spec.Policy.withDefaults(), leases: make(map[string]struct{})}
		b.slots[spec.Key] = s
		s.setState(stateIdle)
	}
	if holder != "" {
		s.leases[holder] = struct{}{}
	}
	s.usedAt = b.now
	return s
}

func (b *branch) restart(m restartChild) *slot {
	s := b.slots[m.key]
	switch {
	case b.closing:
		m.Fail(errShutDown())
	case s == nil:
		m.Fail(messages.InvalidArgument.Errorf("there is no %s child %q; status lists the children", b.kind.Name, m.key))
	default:
		s.restart()
		s.whenGone(m.reply)
	}
	return s
}

func (b *branch) retire(m retireChild) {
	if s := b.slots[m.key]; s != nil {
		s.retire()
	}
	if s := b.retiring[m.key]; s != nil {
		s.whenGone(m.reply)
		return
	}
	m.send(struct{}{}, nil)
}
