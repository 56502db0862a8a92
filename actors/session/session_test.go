package session_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/actors/session"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// script is a handler that answers with its Caller once the function succeeds.
type script func(context.Context) error

func (s script) Handle(ctx context.Context, caller *messages.Caller, _ proto.Message) (proto.Message, error) {
	if err := s(ctx); err != nil {
		return nil, err
	}
	return caller, nil
}

func block(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// commit takes a second, and cannot be cancelled.
func commit(context.Context) error {
	time.Sleep(time.Second)
	return nil
}

type tree struct {
	*supervisor.Supervisor
	t      *testing.T
	log    bytes.Buffer
	mu     sync.Mutex
	events []string
}

func inTree(t *testing.T, test func(*testing.T, *tree)) {
	synctest.Test(t, func(t *testing.T) {
		tr := &tree{t: t}
		tr.Supervisor = supervisor.New(supervisor.Options{
			Logger: zerolog.New(zerolog.SyncWriter(&tr.log)), OnEvent: tr.record, Kinds: []supervisor.Kind{{Name: "lsp"}},
		})
		defer func() {
			equal(t, "shutdown error", tr.Shutdown(t.Context()), nil)
			equal(t, "actors after shutdown", tr.LiveActors(), 0)
		}()
		test(t, tr)
	})
}

func (tr *tree) record(event *messages.Event) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	switch e := event.GetKind().(type) {
	case *messages.Event_SessionOpened:
		tr.events = append(tr.events, "opened "+e.SessionOpened.GetCaller().GetSessionId())
	case *messages.Event_SessionClosed:
		tr.events = append(tr.events, "closed "+e.SessionClosed.GetSessionId())
	case *messages.Event_CallRefused:
		tr.events = append(tr.events, "refused "+e.CallRefused.GetCode())
	case *messages.Event_CallEnded:
		tr.events = append(tr.events, fmt.Sprintf("%s(%s) %s", e.CallEnded.GetTool(), e.CallEnded.GetCode(), e.CallEnded.GetDuration().AsDuration()))
	}
}

func (tr *tree) wantEvents(want string) {
	tr.t.Helper()
	synctest.Wait()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	equal(tr.t, "events", strings.Join(tr.events, ", "), want)
}

func config(handler script) session.Config {
	return session.Config{Caller: &messages.Caller{SessionId: "s1"}, Handler: handler, MaxCalls: 2}
}

func (tr *tree) open(handler script) *session.Session {
	s, err := session.Open(tr.Supervisor, config(handler))
	equal(tr.t, "open error", err, nil)
	return s
}

type answer struct {
	caller *messages.Caller
	err    error
}

func send(ctx context.Context, s *session.Session) <-chan answer {
	done := make(chan answer, 1)
	go func() {
		result, err := s.Call(ctx, "tool", nil)
		caller, _ := result.(*messages.Caller)
		done <- answer{caller, err}
	}()
	synctest.Wait()
	return done
}

func wantCode(t *testing.T, call <-chan answer, code messages.Code) {
	t.Helper()
	equal(t, "code", messages.CodeOf((<-call).err), code)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %v; want %v", what, got, want)
	}
}

func TestCommittedWorkIsNeverReportedAsCancelled(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		s := tr.open(commit)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, closed := send(ctx, s), send(t.Context(), s)
		cancel()
		equal(t, "close error", s.Close(t.Context()), nil)
		equal(t, "error after cancel", (<-cancelled).err, nil)
		equal(t, "error after close", (<-closed).err, nil)
		tr.wantEvents("opened s1, tool() 1s, tool() 1s, closed s1")
	})
}

func TestCallsPastTheLimitAreRefusedAndOthersReportHowTheyEnded(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		s := tr.open(block)
		timed, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		ctx, cancel := context.WithCancel(t.Context())
		late, cancelled := send(timed, s), send(ctx, s)
		wantCode(t, send(t.Context(), s), messages.Overloaded)
		cancel()
		equal(t, "error", (<-cancelled).err, context.Canceled)
		equal(t, "error", (<-late).err, context.DeadlineExceeded)
		equal(t, "error of a call cancelled beforehand", (<-send(ctx, s)).err, context.Canceled)
		tr.wantEvents("opened s1, refused OVERLOADED, tool(CANCELLED) 0s, tool(DEADLINE_EXCEEDED) 1s")
	})
}

func TestModeAppliesToLaterCallsOnly(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		s := tr.open(commit)
		before := send(t.Context(), s)
		s.SetMode(messages.Mode_MODE_READ_ONLY)
		equal(t, "later mode", (<-send(t.Context(), s)).caller.GetMode(), messages.Mode_MODE_READ_ONLY)
		equal(t, "earlier mode", (<-before).caller.GetMode(), messages.Mode_MODE_UNSPECIFIED)
	})
}

func TestHandlerGetsProgressAndALogger(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		s := tr.open(func(ctx context.Context) error {
			supervisor.ReportProgress(ctx, &messages.Progress{Message: "working"})
			zerolog.Ctx(ctx).Info().Msg("hello")
			return nil
		})
		var heard string
		<-send(supervisor.WithProgress(t.Context(), func(p *messages.Progress) { heard = p.GetMessage() }), s)
		equal(t, "progress", heard, "working")
		equal(t, "line is logged", strings.Contains(tr.log.String(), `"session":"s1","call":1,"tool":"tool","message":"hello"`), true)
	})
}

func TestPanicFailsOnlyItsCall(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		calls := 0
		s := tr.open(func(context.Context) error {
			if calls++; calls == 1 {
				panic("boom")
			}
			return nil
		})
		wantCode(t, send(t.Context(), s), messages.Internal)
		equal(t, "stack is logged", strings.Contains(tr.log.String(), "session_test.go"), true)
		var none context.Context // makes the actor itself panic
		wantCode(t, send(none, s), messages.Internal)
		equal(t, "next error", (<-send(t.Context(), s)).err, nil)
	})
}

// stuck is a child that takes calls and never answers.
type stuck struct{}

func (stuck) Run(ctx context.Context, link *supervisor.Link) error { link.Ready(); return block(ctx) }
func (stuck) Ping(context.Context) error                           { return nil }
func (stuck) Handle(ctx context.Context, _ proto.Message) (proto.Message, error) {
	return nil, block(ctx)
}

func TestCloseCancelsCallsAndReleasesLeases(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		spec := &supervisor.Spec{Kind: "lsp", New: func() supervisor.Child { return stuck{} }}
		leases := func() uint32 {
			children, err := tr.Status(t.Context())
			equal(t, "status error", err, nil)
			return children[0].GetLeases()
		}
		s := tr.open(func(ctx context.Context) error {
			_, err := tr.Call(ctx, spec, supervisor.Request{Holder: "s1"})
			return err
		})
		running := send(t.Context(), s)
		equal(t, "leases", leases(), 1)
		for range 2 {
			equal(t, "close error", s.Close(t.Context()), nil)
		}
		equal(t, "leases", leases(), 0)
		wantCode(t, running, messages.Closed)
		wantCode(t, send(t.Context(), s), messages.Closed)
	})
}

func TestCloseGoesOnAfterItsDeadline(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		s := tr.open(commit)
		running := send(t.Context(), s)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		equal(t, "close error", s.Close(ctx), context.DeadlineExceeded)
		wantCode(t, send(t.Context(), s), messages.Closed)
		<-running
		tr.wantEvents("opened s1, tool() 1s, closed s1")
	})
}

func TestSessionIDIsRequiredAndUniqueWhileOpen(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		for range 100 {
			s := tr.open(block)
			_, err := session.Open(tr.Supervisor, config(block))
			equal(t, "code for a namesake", messages.CodeOf(err), messages.InvalidArgument)
			equal(t, "close error", s.Close(t.Context()), nil)
		}
		_, err := session.Open(tr.Supervisor, session.Config{Handler: script(block)})
		equal(t, "code without an id", messages.CodeOf(err), messages.InvalidArgument)
	})
}

func TestShutdownClosesOpenSessions(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		running := send(t.Context(), tr.open(block))
		equal(t, "shutdown error", tr.Shutdown(t.Context()), nil)
		wantCode(t, running, messages.Closed)
		tr.wantEvents("opened s1, tool(CLOSED) 0s, closed s1")
		_, err := session.Open(tr.Supervisor, config(block))
		equal(t, "code of a later open", messages.CodeOf(err), messages.Closed)
	})
}

func TestShutdownAbandonsAHandlerThatIgnoresIt(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		release := make(chan struct{})
		defer close(release)
		running := send(t.Context(), tr.open(func(context.Context) error { <-release; return nil }))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "shutdown code", messages.CodeOf(tr.Shutdown(ctx)), messages.Internal)
		wantCode(t, running, messages.OutcomeUnknown)
	})
}
