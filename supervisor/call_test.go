package supervisor

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func readyAfter(d time.Duration) func(context.Context, *process) error {
	return func(ctx context.Context, p *process) error {
		err := work(ctx, d)
		p.link.Ready()
		return err
	}
}

func TestBurstOfColdCallsStartsOneChildAndIsBounded(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.boot = readyAfter(time.Second)
		var calls []*flight
		for range 256 {
			calls = append(calls, f.read("q"))
		}
		f.read("q").wantCode(messages.Overloaded, "256").after(0)
		for _, c := range calls {
			c.want("q@1").after(time.Second)
		}
		f.read("q").want("q@1")
		equal(t, "refusals", tr.labels(func(e *messages.Event) string { return e.GetCallRefused().GetCode() }), "OVERLOADED")
		equal(t, "time to ready", tr.labels(func(e *messages.Event) string {
			if took := e.GetStateChanged().GetTimeToReady(); took != nil {
				return took.AsDuration().String()
			}
			return ""
		}), "1s")
	})
}

func TestCancelledCallFreesItsPlace(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.Policy.MaxPending = 1
		f.boot = readyAfter(2 * time.Second)
		f.handle = func(ctx context.Context, _ *process, _ string) error {
			return fmt.Errorf("%w: %w", ErrLost, block(ctx))
		}
		f.readWithin(time.Second, "waiting").wantError(context.DeadlineExceeded).after(time.Second)

		ctx, cancel := context.WithCancel(t.Context())
		c := f.send(ctx, "sent", Request{})
		pass(2 * time.Second)
		cancel()
		c.wantError(context.Canceled)
		equal(t, "pending", f.status().GetPending(), 0)
		equal(t, "requests", f.requests(), "sent")
		equal(t, "reasons", tr.reasons(), "")
	})
}

func TestCallersHearWhatTheyWaitFor(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.boot = func(context.Context, *process) error { return nil }
		f.handle = func(ctx context.Context, _ *process, _ string) error {
			err := work(ctx, time.Second)
			ReportProgress(ctx, &messages.Progress{Message: "mine"})
			return err
		}
		listen := func(heard *[]string, delay time.Duration) *flight {
			return f.send(WithProgress(t.Context(), func(p *messages.Progress) {
				*heard = append(*heard, p.GetMessage())
				time.Sleep(delay)
			}), "q", Request{})
		}
		var early, slow, late []string
		calls := []*flight{listen(&early, 0), listen(&slow, 500*time.Millisecond)}
		link := f.now().link
		link.Warming()
		for _, step := range []string{"10%", "20%"} {
			link.Progress(&messages.Progress{Message: step})
			equal(t, "progress in status", f.status().GetProgress().GetMessage(), step)
		}
		for _, c := range append(calls, listen(&late, 0)) {
			c.want("q@1")
		}
		equal(t, "early", strings.Join(early, ","), "fake: starting,10%,20%,mine")
		equal(t, "slow", strings.Join(slow, ","), "fake: starting,20%,mine")
		equal(t, "late", strings.Join(late, ","), "20%,mine")
		link.Ready()
		equal(t, "progress when ready", f.status().GetProgress(), nil)
	})
}

func TestStatusDescribesAChild(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.handle = takes(time.Second)
		c := f.read("q")
		f.kill()
		want := &messages.ChildStatus{
			Kind: "lsp", Name: "fake", Key: "a", Detail: "/src/a", State: stateReady,
			Generation: 2, Pid: 1002, Since: timestamppb.Now(), Started: timestamppb.Now(), Restarts: 1, Pending: 1, Leases: 1,
			LastFailure: "signal: killed", StderrTail: "stderr of 2",
		}
		equal(t, "status diff", cmp.Diff(want, f.status(), protocmp.Transform()), "")
		equal(t, "tail in the event", tr.labels(func(e *messages.Event) string { return e.GetRestarted().GetStderrTail() }), "stderr of 1")
		c.want("q@2")

		f.now().link.Attach(1, func() string { return "cut \xe2\x82" })
		_, err := proto.Marshal(f.status())
		equal(t, "error in encoding a cut character", err, nil)
	})
}

func TestBadSpecIsRefused(t *testing.T) {
	inTree(t, func(_ *testing.T, tr *tree) {
		f := tr.fake("a")
		f.Kind = "nope"
		f.read("q").wantCode(messages.InvalidArgument, `"nope"`)
		f.Spec = &Spec{Kind: "lsp"}
		f.read("q").wantCode(messages.InvalidArgument, "New")
	})
}

// echo is the least that a child can be.
type echo struct{}

func (echo) Run(ctx context.Context, link *Link) error { link.Ready(); return block(ctx) }
func (echo) Ping(context.Context) error                { return nil }
func (echo) Handle(_ context.Context, request proto.Message) (proto.Message, error) {
	return request, nil
}

var echoSpec = &Spec{Kind: "lsp", Name: "echo", New: func() Child { return echo{} }}

func TestPanicInTheEventHookIsLoggedWithItsStack(t *testing.T) {
	var log bytes.Buffer
	sup := New(Options{
		Logger:  zerolog.New(zerolog.SyncWriter(&log)).Level(zerolog.InfoLevel),
		Kinds:   []Kind{{Name: "lsp"}},
		OnEvent: func(*messages.Event) { panic("boom") },
	})
	_, err := sup.Call(t.Context(), echoSpec, Request{Message: wrapperspb.String("q")})
	equal(t, "call error", err, nil)
	equal(t, "shutdown error", sup.Shutdown(t.Context()), nil)
	equal(t, "stack is logged", strings.Contains(log.String(), "call_test.go"), true)
	equal(t, "library chatter is logged", strings.Contains(log.String(), "actor system started"), false)
}

func BenchmarkCall(b *testing.B) {
	sup := New(Options{Kinds: []Kind{{Name: "lsp"}}})
	defer func() { _ = sup.Shutdown(b.Context()) }()
	request := Request{Message: wrapperspb.String("q"), Holder: "s1", ReadOnly: true}
	call := func(b *testing.B) {
		if _, err := sup.Call(b.Context(), echoSpec, request); err != nil {
			b.Error(err)
		}
	}
	b.Run("serial", func(b *testing.B) {
		for b.Loop() {
			call(b)
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
	})
	b.Run("parallel", func(b *testing.B) {
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				call(b)
			}
		})
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
	})
}
