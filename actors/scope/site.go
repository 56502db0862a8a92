package scope

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// site is one generation of a remote scope: the supervisor's child.
type site struct {
	service *Service
	place   *place
	// agentLink is set before it takes calls.
	*agentLink

	mu sync.Mutex
	// sent is the configuration that the agent has.
	sent *config.Config
}

// Run implements supervisor.Child.
func (s *site) Run(ctx context.Context, link *supervisor.Link) error {
	if err := s.awaitDemand(ctx, link); err != nil {
		return err
	}
	var err error
	if s.service.dial != nil {
		err = s.dialShared(ctx)
	} else {
		err = s.service.starts.judge(ctx, s.place.scope, s.launch(ctx, link))
	}
	if err != nil {
		return err
	}
	s.place.site.Store(s)
	defer s.place.epoch.Add(1)
	defer s.place.site.Store(nil)
	link.Ready()
	return s.attend(ctx, link)
}

func (s *site) dialShared(ctx context.Context) error {
	conn, err := s.service.dial(ctx)
	if err == nil {
		s.agentLink = connect(socketPeer{conn}, refuse)
	} else if messages.CodeOf(err) != "" {
		return supervisor.Permanent(err)
	}
	return err
}

func (s *site) launch(ctx context.Context, link *supervisor.Link) error {
	settings := &s.service.config.Load().Scope
	target, err := s.service.targets(settings, s.place.scope)
	if err != nil {
		return err
	}
	link.Progress(&messages.Progress{Message: "connecting to " + s.place.scope})
	connection, err := launch.Connect(ctx, s.place.scope, target, settings.AgentBinaries, link.Progress)
	if err != nil {
		return err
	}
	link.Attach(connection.PID(), connection.StderrTail)
	link.Alive()
	s.agentLink = connect(connection, s.hear)
	if err = s.configure(ctx); !errors.Is(err, supervisor.ErrLost) {
		if err != nil {
			s.close()
		}
		return err
	}
	if _ = s.attend(ctx, link); s.err != nil && !errors.Is(s.err, syscall.EPIPE) { // such as another version of the wire
		return diedStarting{messages.ScopeUnreachable.Errorf("%v; see scope.agentBinaries\n%s", s.err, connection.StderrTail())}
	}
	return diedStarting{connection.Failure(ctx)}
}

// hear takes the events of the site's children as those of our own tree.
func (s *site) hear(ctx context.Context, request proto.Message) (proto.Message, error) {
	event, isEvent := request.(*messages.Event)
	if !isEvent {
		return refuse(ctx, request)
	}
	for _, child := range []*messages.ChildRef{event.GetStateChanged().GetChild(), event.GetRestarted().GetChild()} {
		if child != nil {
			child.Key, child.Pid = s.place.spec.Key+keyJoint+child.GetKey(), 0
		}
	}
	s.service.supervisor.Emit(event)
	return &messages.Done{}, nil
}

// awaitDemand keeps a lost connection down until a call needs it. To dial at once
// would boot the distro that the user has just shut down.
func (s *site) awaitDemand(ctx context.Context, link *supervisor.Link) error {
	alive := time.NewTicker(5 * time.Second)
	defer alive.Stop()
	for s.place.calls.Load() == 0 {
		link.Progress(&messages.Progress{Message: "not connected; the next call connects"})
		select {
		case <-s.place.demand:
		case <-alive.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// configure sends the configuration, unless the agent has it.
func (s *site) configure(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.service.config.Load()
	if s.sent == now || s.service.dial != nil { // the shared tree reads the same file
		return nil
	}
	// The IDE and the Apps are this machine's, and their settings hold secrets.
	needed := config.Default()
	needed.LSP, needed.Scope, needed.TrustedWorkspaces = now.LSP, now.Scope, now.TrustedWorkspaces
	setup := &messages.SiteSetup{NowUnixMs: time.Now().UnixMilli()}
	setup.ConfigJson, _ = json.Marshal(needed) // it holds nothing that JSON cannot
	for _, name := range now.Scope.ForwardEnv {
		if value, set := os.LookupEnv(name); set {
			setup.Variables = append(setup.Variables, name+"="+value)
		}
	}
	_, err := s.do(ctx, setup)
	if err == nil {
		s.sent = now
	}
	return err
}

// Handle implements supervisor.Child.
func (s *site) Handle(ctx context.Context, request proto.Message) (proto.Message, error) {
	if err := s.configure(ctx); err != nil {
		return nil, supervisor.Unsent(err)
	}
	streams, guard := streamsOnly(ctx), edit.GuardOf(ctx)
	return s.do(callback.With(ctx, func(asking context.Context, request proto.Message) (proto.Message, error) {
		switch m := request.(type) {
		case *messages.Progress:
			supervisor.ReportProgress(ctx, m)
			return &messages.Done{}, nil
		case *messages.EditAdmission:
			if guard == nil {
				break
			} else if m.GetCommitted() {
				guard.Committed(context.WithoutCancel(ctx), m.GetPlan())
				return &messages.Admitted{}, nil
			}
			mode, err := guard.Admit(ctx, m.GetPlan())
			return &messages.Admitted{Mode: mode}, err
		}
		return streams(asking, request)
	}), request)
}

const (
	// keyJoint sets a site's key apart from that of a child in its tree.
	keyJoint      = " → "
	statusTimeout = 2 * time.Second
)

// RemoteChildren describes the children of the sites that are connected and answer.
func (s *Service) RemoteChildren(ctx context.Context) (all []*messages.ChildStatus) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	// They are not waited for past that time, since the wire gives a hung agent longer to answer.
	var answers []chan []*messages.ChildStatus
	for _, p := range s.allPlaces() {
		if connected := p.site.Load(); connected != nil && p.scope != shared { // the shared tree speaks for itself
			answer := make(chan []*messages.ChildStatus, 1)
			answers = append(answers, answer)
			go func() { answer <- connected.children(ctx) }()
		}
	}
	for _, answer := range answers {
		select {
		case children := <-answer:
			all = append(all, children...)
		case <-ctx.Done():
			if len(answer) > 0 {
				all = append(all, <-answer...)
			}
		}
	}
	return all
}

func (s *site) children(ctx context.Context) []*messages.ChildStatus {
	var status messages.SiteStatus
	_ = s.conn.Call(ctx, &messages.SiteStatusRequest{}, &status) // the site's own row shows its trouble
	for _, child := range status.GetChildren() {
		// Its process id would mean another process here.
		child.Key, child.Detail, child.Pid = s.place.spec.Key+keyJoint+child.GetKey(), s.place.scope+" "+child.GetDetail(), 0
	}
	return status.GetChildren()
}

// RestartRemote restarts a child if it is one of RemoteChildren.
func (s *Service) RestartRemote(ctx context.Context, child *messages.ChildStatus) (remote bool, err error) {
	for _, p := range s.allPlaces() {
		if key, theirs := strings.CutPrefix(child.GetKey(), p.spec.Key+keyJoint); theirs {
			if connected := p.site.Load(); connected != nil {
				restart := &messages.ChildStatus{Kind: child.GetKind(), Key: key}
				err = connected.conn.Call(ctx, &messages.SiteStatusRequest{Restart: restart}, &messages.SiteStatus{})
			}
			return true, err
		}
	}
	return false, nil
}
