package supervisor

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// The fakes themselves check that no child ever runs twice.
func TestRandomFaultsLoseNoCallAndRepeatNoWrite(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inTree(t, func(t *testing.T, tr *tree) {
				storm(t, tr, rand.New(rand.NewPCG(seed, 0)))
			}, Kind{Name: "lsp", MaxLive: 2})
		})
	}
}

func storm(t *testing.T, tr *tree, random *rand.Rand) {
	fakes := []*fake{tr.fake("a"), tr.fake("b"), tr.fake("c")}
	for _, f := range fakes {
		f.boot, f.handle = readyAfter(50*time.Millisecond), poisonable
		f.linger = func(*process) { time.Sleep(20 * time.Millisecond) }
		f.Policy = Policy{MaxPending: 8, IdleAfter: 3 * time.Second, Linger: time.Second}
	}
	calls := make(map[string]*flight)
	for step := range 200 {
		f := fakes[random.IntN(len(fakes))]
		name := fmt.Sprintf("<%d>", step)
		switch random.IntN(12) {
		case 0:
			if f.now() != nil {
				f.kill()
			}
		case 1:
			if err := tr.Restart(t.Context(), "lsp", f.Key); err != nil {
				equal(t, "restart error", messages.CodeOf(err), messages.InvalidArgument)
			}
		case 2:
			go func() { _ = tr.Retire(t.Context(), "lsp", f.Key) }()
		case 3:
			tr.Release("s1")
		case 4:
			calls["poison"+name] = f.read("poison" + name)
		case 5:
			calls[name] = f.readWithin(500*time.Millisecond, name)
		case 6, 7:
			calls["w"+name] = f.write("w" + name)
		case 8, 9:
			calls[name] = f.read(name)
		default:
			pass(time.Duration(random.IntN(3000)) * time.Millisecond)
		}
		if running := fakes[0].running.Load() + fakes[1].running.Load() + fakes[2].running.Load(); running > 2 {
			t.Fatalf("%d children run; MaxLive is 2", running)
		}
	}

	pass(10 * time.Minute)
	sent := fakes[0].requests() + fakes[1].requests() + fakes[2].requests()
	for name, c := range calls {
		<-c.done
		explained := messages.CodeOf(c.err) != "" && messages.CodeOf(c.err) != messages.Internal || errors.Is(c.err, context.DeadlineExceeded)
		if !explained && !strings.HasPrefix(c.text, name+"@") {
			t.Errorf("%s = %q, %v", name, c.text, c.err)
		}
		if name[0] == 'w' && strings.Count(sent, name) > 1 {
			t.Errorf("%s was sent again", name)
		}
	}
	for _, f := range fakes {
		next := fmt.Sprint("q@", f.starts.Load()+1)
		f.read("q").want(next)
	}
	tr.Release("s1")
	pass(time.Minute)
	for _, f := range fakes {
		f.wantState("gone")
	}
}
