package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errKilled = errors.New("signal: killed")

// tree is a supervisor under virtual time, with its events on record.
type tree struct {
	*Supervisor
	t      *testing.T
	mu     sync.Mutex
	events []*messages.Event
}

// inTree runs a test on a tree with these kinds, or else one named "lsp".
func inTree(t *testing.T, test func(*testing.T, *tree), kinds ...Kind) {
	t.Helper()
	if kinds == nil {
		kinds = []Kind{{Name: "lsp"}}
	}
	synctest.Test(t, func(t *testing.T) {
		tr := &tree{t: t}
		tr.Supervisor = New(Options{Kinds: kinds, OnEvent: func(event *messages.Event) {
			tr.mu.Lock()
			defer tr.mu.Unlock()
			tr.events = append(tr.events, event)
		}})
		defer func() {
			equal(t, "shutdown error", tr.Shutdown(context.WithoutCancel(t.Context())), nil)
			equal(t, "actors after shutdown", tr.LiveActors(), 0)
		}()
		test(t, tr)
	})
}

// labels lists, space-separated, what label says of each event that it knows.
func (tr *tree) labels(label func(*messages.Event) string) string {
	synctest.Wait()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	var labels []string
	for _, event := range tr.events {
		labels = append(labels, label(event))
	}
	return strings.Join(slices.DeleteFunc(labels, func(s string) bool { return s == "" }), " ")
}

func (tr *tree) reasons() string {
	return tr.labels(func(event *messages.Event) string {
		if event.GetRestarted() == nil {
			return ""
		}
		return ReasonLabel(event.GetRestarted().GetReason())
	})
}

func (tr *tree) states() string {
	return tr.labels(func(event *messages.Event) string {
		if event.GetStateChanged() == nil {
			return ""
		}
		return StateLabel(event.GetStateChanged().GetState())
	})
}

// fake is a child whose behaviour a test sets. By default it is ready at once,
// echoes requests and answers pings.
type fake struct {
	*Spec
	tree   *tree
	boot   func(context.Context, *process) error // an error is Run's
	handle func(context.Context, *process, string) error
	ping   func(context.Context, *process) error
	linger func(*process) // runs between the end of Run's context and its return

	running atomic.Int32
	starts  atomic.Int32
	latest  atomic.Pointer[process]
	mu      sync.Mutex
	seen    []string
}

func (tr *tree) fake(key string) *fake {
	f := &fake{tree: tr}
	f.Spec = &Spec{Kind: "lsp", Name: "fake", Key: key, Detail: "/src/" + key, New: func() Child {
		return &process{fake: f, number: int(f.starts.Add(1)), exit: make(chan error, 1)}
	}}
	return f
}

// process is one generation of a fake.
type process struct {
	fake   *fake
	number int
	link   *Link
	exit   chan error
}

func (p *process) die(err error) {
	select {
	case p.exit <- err:
	default:
	}
}

func (p *process) killed() bool {
	select {
	case <-p.link.Killed():
		return true
	default:
		return false
	}
}

func (p *process) Run(ctx context.Context, link *Link) error {
	f := p.fake
	if f.running.Add(1) > 1 {
		f.tree.t.Errorf("two generations of %s run at once", f.Key)
	}
	defer f.running.Add(-1)
	p.link = link
	f.latest.Store(p)
	link.Attach(1000+p.number, func() string { return fmt.Sprintf("stderr of %d\n", p.number) })
	if f.boot == nil {
		link.Ready()
	} else if err := f.boot(ctx, p); err != nil {
		return err
	}
	select {
	case err := <-p.exit:
		return err
	case <-ctx.Done():
	}
	if f.linger != nil {
		f.linger(p)
	}
	return ctx.Err()
}

func (p *process) Handle(ctx context.Context, request proto.Message) (proto.Message, error) {
	f, text := p.fake, request.(*wrapperspb.StringValue).GetValue()
	f.mu.Lock()
	f.seen = append(f.seen, text)
	f.mu.Unlock()
	if f.handle != nil {
		if err := f.handle(ctx, p, text); err != nil {
			return nil, err
		}
	}
	return wrapperspb.String(fmt.Sprintf("%s@%d", text, p.number)), nil
}

func (p *process) Ping(ctx context.Context) error {
	if p.fake.ping == nil {
		return nil
	}
	return p.fake.ping(ctx, p)
}

// requests lists what all generations were sent.
func (f *fake) requests() string {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.seen, " ")
}

// now is the newest generation, once all is quiet.
func (f *fake) now() *process {
	synctest.Wait()
	return f.latest.Load()
}

func (f *fake) kill() {
	f.now().die(errKilled)
	synctest.Wait()
}

// status is nil if the child is not in the tree.
func (f *fake) status() *messages.ChildStatus {
	f.tree.t.Helper()
	synctest.Wait()
	all, err := f.tree.Status(f.tree.t.Context())
	equal(f.tree.t, "status error", err, nil)
	for _, status := range all {
		if status.GetKey() == f.Key {
			return status
		}
	}
	return nil
}

func (f *fake) wantState(want string) {
	f.tree.t.Helper()
	equal(f.tree.t, "state of "+f.Key, StateLabel(f.status().GetState()), want)
}

// flight is a call that has been made.
type flight struct {
	t    *testing.T
	done chan struct{}
	text string
	err  error
	took time.Duration
}

// send makes a call, and returns once it has got as far as it can for now.
func (f *fake) send(ctx context.Context, text string, request Request) *flight {
	c := &flight{t: f.tree.t, done: make(chan struct{})}
	request.Message = wrapperspb.String(text)
	go func() {
		defer close(c.done)
		began := time.Now()
		result, err := f.tree.Call(ctx, f.Spec, request)
		value, _ := result.(*wrapperspb.StringValue)
		c.text, c.err, c.took = value.GetValue(), err, time.Since(began)
	}()
	synctest.Wait()
	return c
}

func (f *fake) read(text string) *flight {
	return f.send(f.tree.t.Context(), text, Request{Holder: "s1", ReadOnly: true})
}

func (f *fake) write(text string) *flight {
	return f.send(f.tree.t.Context(), text, Request{Holder: "s1"})
}

func (f *fake) readWithin(timeout time.Duration, text string) *flight {
	ctx, cancel := context.WithTimeout(f.tree.t.Context(), timeout)
	f.tree.t.Cleanup(cancel)
	return f.send(ctx, text, Request{Holder: "s1", ReadOnly: true})
}

// want waits for the answer, which is "request@generation".
func (c *flight) want(text string) *flight {
	c.t.Helper()
	<-c.done
	if c.err != nil || c.text != text {
		c.t.Fatalf("call = %q, %v; want %q", c.text, c.err, text)
	}
	return c
}

func (c *flight) wantCode(code messages.Code, parts ...string) *flight {
	c.t.Helper()
	<-c.done
	if messages.CodeOf(c.err) != code {
		c.t.Fatalf("call = %q, %v; want %s", c.text, c.err, code)
	}
	for _, part := range parts {
		if !strings.Contains(c.err.Error(), part) {
			c.t.Errorf("error %q does not say %q", c.err, part)
		}
	}
	return c
}

func (c *flight) wantError(err error) *flight {
	c.t.Helper()
	<-c.done
	equal(c.t, "error", c.err, err)
	return c
}

func (c *flight) after(took time.Duration) {
	c.t.Helper()
	equal(c.t, "duration of the call", c.took, took)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %v; want %v", what, got, want)
	}
}

// pass moves virtual time on.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// work takes d, unless ctx ends first.
func work(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func block(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func takes(d time.Duration) func(context.Context, *process, string) error {
	return func(ctx context.Context, _ *process, _ string) error { return work(ctx, d) }
}

func untilKilled(p *process) { <-p.link.Killed() }
