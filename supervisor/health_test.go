package supervisor

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func deaf(ctx context.Context, _ *process) error { return block(ctx) }

func stuckAtFirst(ctx context.Context, p *process, _ string) error {
	if p.number == 1 {
		return block(ctx)
	}
	return nil
}

func TestSilentStartOrWarmUpIsCold(t *testing.T) {
	for name, stall := range map[string]func(*Link){"starting": func(*Link) {}, "warming": (*Link).Warming} {
		t.Run(name, func(t *testing.T) {
			inTree(t, func(t *testing.T, tr *tree) {
				f := tr.fake("a")
				f.linger, f.handle = untilKilled, stuckAtFirst
				f.boot = func(_ context.Context, p *process) error {
					if p.number == 1 {
						stall(p.link)
					} else {
						p.link.Ready()
					}
					return nil
				}
				f.read("q").want("q@2").after(20 * time.Second)
				equal(t, "reasons", tr.reasons(), "cold")
			})
		})
	}
}

func TestWarmingChildThatShowsLifeIsLeftAlone(t *testing.T) {
	for name, sign := range map[string]func(*fake){
		"progress": func(f *fake) { f.now().link.Progress(&messages.Progress{Message: "indexing"}) },
		"alive":    func(f *fake) { f.now().link.Alive() },
		"answer":   func(f *fake) { f.read("q").want("q@1") },
	} {
		t.Run(name, func(t *testing.T) {
			inTree(t, func(t *testing.T, tr *tree) {
				f := tr.fake("a")
				tr.Start(f.Spec, "s1")
				pass(time.Hour)
				f.now().link.Warming()
				for range 10 {
					pass(19 * time.Second)
					sign(f)
				}
				f.wantState("warming")
				equal(t, "reasons", tr.reasons(), "")
				pass(20 * time.Second)
				equal(t, "reasons", tr.reasons(), "cold")
			})
		})
	}
}

func TestChildThatFailsItsPingIsHung(t *testing.T) {
	for took, ping := range map[time.Duration]func(context.Context, *process) error{
		10 * time.Second: deaf,
		2 * time.Second:  func(context.Context, *process) error { return errors.New("no worker") },
	} {
		inTree(t, func(t *testing.T, tr *tree) {
			f := tr.fake("a")
			f.linger, f.handle, f.ping = untilKilled, stuckAtFirst, ping
			tr.Start(f.Spec, "s1")
			pass(time.Hour)
			f.read("q").want("q@2").after(took)
			equal(t, "reasons", tr.reasons(), "hung")
		})
	}
}

func TestHangIsNoticedByImpatientCallers(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.handle, f.ping = stuckAtFirst, deaf
		for range 6 {
			f.readWithin(1500*time.Millisecond, "q").wantError(context.DeadlineExceeded)
		}
		f.readWithin(1500*time.Millisecond, "q").want("q@2")
		equal(t, "reasons", tr.reasons(), "hung")
	})
}

func TestSlowChildIsNotHung(t *testing.T) {
	t.Run("answers pings", func(t *testing.T) {
		inTree(t, func(_ *testing.T, tr *tree) {
			f := tr.fake("a")
			f.handle = takes(10 * time.Minute)
			f.write("q").want("q@1")
		})
	})
	t.Run("deaf but busy", func(t *testing.T) {
		inTree(t, func(t *testing.T, tr *tree) {
			f := tr.fake("a")
			f.handle, f.ping = takes(time.Minute), deaf
			c := f.write("q")
			for range 8 {
				pass(7 * time.Second)
				f.now().link.Alive()
			}
			c.want("q@1")
			pass(time.Hour)
			equal(t, "reasons", tr.reasons(), "")
		})
	})
}

func TestThreeTimeoutsInARowAreAHang(t *testing.T) {
	timeOut := func(f *fake, after time.Duration) {
		f.readWithin(after, "spin").wantError(context.DeadlineExceeded)
	}
	for name, test := range map[string]struct {
		between func(*fake)
		want    string
	}{
		"nothing between":  {func(*fake) {}, "hung"},
		"only CPU use":     {func(f *fake) { f.now().link.Alive() }, "hung"},
		"progress between": {func(f *fake) { f.now().link.Progress(&messages.Progress{}) }, ""},
		"answer between":   {func(f *fake) { f.read("q").want("q@1") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			inTree(t, func(t *testing.T, tr *tree) {
				f := tr.fake("a")
				f.handle = func(ctx context.Context, _ *process, text string) error {
					if text == "spin" {
						return block(ctx)
					}
					return nil
				}
				timeOut(f, 7*time.Second) // too short to count
				timeOut(f, 8*time.Second)
				timeOut(f, 8*time.Second)
				equal(t, "reasons", tr.reasons(), "")
				test.between(f)
				timeOut(f, 8*time.Second)
				equal(t, "reasons", tr.reasons(), test.want)
			})
		})
	}
}

func TestRequestThatSpinsNeverFailsTheChild(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.handle = takes(time.Hour)
		for range 30 {
			f.readWithin(8*time.Second, "spin").wantError(context.DeadlineExceeded)
			pass(0)
		}
		equal(t, "hangs", strings.Count(tr.reasons(), "hung"), 10)
		f.wantState("ready")
	})
}
