//go:build linux

// Command tree measures the tree itself: what sharing it saves, what a session
// costs, and how many calls it routes or refuses.
//
//	make servers && go run ./test/bench/tree
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/metrics"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const repository = "github.com/go-git/go-git/v5@v5.16.2"

var ctx = context.Background()

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	stage, err := rig.Enter()
	if err != nil {
		return err
	}
	defer stage.Close()
	dir := filepath.Join(stage.Dir, "project")
	if err := stage.GoModule(repository, dir); err != nil {
		return err
	}
	return errors.Join(sessions(dir), routing(dir), refusals(), sharing(stage, dir))
}

func say(format string, args ...any) { fmt.Fprintf(os.Stdout, format+"\n", args...) }

// held is the heap and the stacks that are in use.
func held() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapInuse + stats.StackInuse)
}

func sessions(dir string) error {
	const count = 1000
	keeper, err := toolkeeper.New(toolkeeper.Options{})
	if err != nil {
		return err
	}
	defer keeper.Close(ctx)
	open := func() error {
		session, err := keeper.Session(toolkeeper.SessionOptions{Workspace: dir})
		if err == nil { // this waits for its record of the workspace, and needs no server
			_, err = session.Do(ctx, &messages.DiagnosticsRequest{})
		}
		return err
	}
	err = open()
	before := held()
	for range count {
		err = errors.Join(err, open())
	}
	say("%d more sessions on one workspace, each after a call: %.1f KB each", count, (held()-before)/count/1000)
	return err
}

// rate returns how many calls a second some callers make together.
func rate(callers int, call func() error) (float64, error) {
	const calls = 400_000
	var group errgroup.Group
	began := time.Now()
	for range callers {
		group.Go(func() (err error) {
			for i := 0; i < calls/callers && err == nil; i++ {
				err = call()
			}
			return err
		})
	}
	err := group.Wait()
	return calls / time.Since(began).Seconds(), err
}

// gated answers once its gate is closed.
type gated struct{ gate chan struct{} }

func (gated) Run(ctx context.Context, link *supervisor.Link) error {
	link.Ready()
	<-ctx.Done()
	return nil
}

func (g gated) Handle(_ context.Context, request proto.Message) (proto.Message, error) {
	<-g.gate
	return request, nil
}

func (gated) Ping(context.Context) error { return nil }

func routing(dir string) error {
	t, err := tree.New(tree.Options{Config: config.Default(), OnEvent: metrics.New().Observe})
	if err != nil {
		return err
	}
	defer t.Close(ctx)
	session, err := t.Session(&messages.Caller{Workspace: dir, Brief: true})
	if err != nil {
		return err
	}
	open := gated{make(chan struct{})}
	close(open.gate)
	child := &supervisor.Spec{Kind: tree.HostKind, Name: "idle", New: func() supervisor.Child { return open }}
	for _, callers := range []int{1, 32} {
		routed, err := rate(callers, func() error {
			_, err := session.Call(ctx, "nothing", &messages.Done{})
			return err
		})
		supervised, childErr := rate(callers, func() error {
			_, err := t.Supervisor().Call(ctx, child, supervisor.Request{Message: &messages.Done{}})
			return err
		})
		if err := errors.Join(err, childErr); err != nil {
			return err
		}
		say("no-op calls a second from %d callers: %.0f through a session, with metrics; %.0f to a child", callers, routed, supervised)
	}
	return nil
}

func refusals() error {
	const limit = 256
	keeper, err := toolkeeper.New(toolkeeper.Options{})
	if err != nil {
		return err
	}
	defer keeper.Close(ctx)
	stuck := gated{make(chan struct{})}
	child := keeper.Supervise(toolkeeper.ChildOptions{Name: "stuck", New: func() supervisor.Child { return stuck }})
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer close(stuck.gate)
	full := make(chan struct{})
	for range limit + 1 {
		waiting.Go(func() {
			if _, err := child.Call(ctx, &messages.Done{}); err != nil {
				close(full)
			}
		})
	}
	<-full
	before := held()
	refused, err := rate(32, func() error {
		if _, err := child.Call(ctx, &messages.Done{}); messages.CodeOf(err) != messages.Overloaded {
			return fmt.Errorf("a call past the limit gave %w", err)
		}
		return nil
	})
	say("past the limit of %d: %.0f refusals a second, and memory grew by %.0f KB", limit, refused, (held()-before)/1000)
	return err
}
