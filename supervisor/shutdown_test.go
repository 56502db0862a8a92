package supervisor

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/goleak"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var twoKinds = []Kind{{Name: "scopes"}, {Name: "lsp"}}

// stubborn starts one child of each of twoKinds; neither stops until it is killed.
func stubborn(tr *tree) (scope, server *fake) {
	scope, server = tr.fake("scope"), tr.fake("server")
	scope.Kind = "scopes"
	for _, f := range []*fake{scope, server} {
		f.linger, f.handle = untilKilled, takes(time.Second)
		f.read("q").want("q@1")
	}
	return scope, server
}

func TestShutdownClosesSessionsThenKindsInReverse(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		scope, server := stubborn(tr)
		hosted, err := tr.Host("s1", actor.ReceiveFunc(func(ctx actor.Context) {
			if ctx.Message() == "finished" {
				ctx.Stop(ctx.Self())
			}
		}))
		equal(t, "host error", err, nil)
		done := make(chan error)
		go func() { done <- tr.Shutdown(t.Context()) }()
		server.read("q").want("q@1")
		_, err = tr.Host("s2", actor.ReceiveFunc(func(actor.Context) {}))
		equal(t, "hosting during shutdown", messages.CodeOf(err), messages.Closed)

		read, write := server.read("r"), server.write("w")
		hosted.Send("finished")
		server.wantState("stopping")
		server.read("q").wantCode(messages.Closed).after(0)
		scope.read("q").want("q@1")
		read.wantCode(messages.Closed)
		write.wantCode(messages.Closed, "may or may not")
		equal(t, "shutdown error", <-done, nil)

		scope.read("q").wantCode(messages.Closed)
		_, err = tr.Status(t.Context())
		equal(t, "status after shutdown", messages.CodeOf(err), messages.Closed)
		equal(t, "children gone", strings.Count(tr.states(), "gone"), 2)
	}, twoKinds...)
}

func TestShutdownDeadlineKillsEverything(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		scope, server := stubborn(tr)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		equal(t, "shutdown error", tr.Shutdown(ctx), nil)
		equal(t, "duration", time.Since(began), time.Second)
		equal(t, "running", scope.running.Load()+server.running.Load(), 0)
	}, twoKinds...)
}

func TestShutdownReportsWhatIgnoredTheKill(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.linger = func(*process) { time.Sleep(time.Minute) }
		f.read("q").want("q@1")
		equal(t, "code", messages.CodeOf(tr.Shutdown(t.Context())), messages.Internal)
		pass(time.Minute)
	})
}

func TestMessagesToAStoppedTreeStartNoGoroutine(t *testing.T) {
	sup := New(Options{Kinds: []Kind{{Name: "lsp"}}})
	sup.Start(echoSpec, "s1")
	equal(t, "shutdown error", sup.Shutdown(t.Context()), nil)
	sup.Release("s1")
	equal(t, "second shutdown error", sup.Shutdown(t.Context()), nil)
	equal(t, "actors", sup.LiveActors(), 0)
	goleak.VerifyNone(t)
}
