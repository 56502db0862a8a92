package supervisor

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// poisonable answers in a second, but dies sooner of a request that starts with "poison".
func poisonable(ctx context.Context, p *process, text string) error {
	if strings.HasPrefix(text, "poison") && work(ctx, 100*time.Millisecond) == nil {
		p.die(errKilled)
	}
	return work(ctx, time.Second)
}

func TestCrashReplaysReadsButNotWrites(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.linger = untilKilled
		f.handle = func(ctx context.Context, _ *process, text string) error {
			if text == "turned" {
				ForbidReplay(ctx)
			}
			return work(ctx, time.Second)
		}
		one, two, write, turned := f.read("one"), f.read("two"), f.write("write"), f.read("turned")
		f.kill()
		one.want("one@2").after(time.Second)
		two.want("two@2").after(time.Second)
		write.wantCode(messages.OutcomeUnknown, "signal: killed")
		turned.wantCode(messages.OutcomeUnknown)
		equal(t, "times the write was sent", strings.Count(f.requests(), "write"), 1)
	})
}

func TestWriteThatWasNeverSentWaitsThroughCrashes(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.boot = func(_ context.Context, p *process) error {
			if p.number < 5 {
				return errKilled
			}
			p.link.Ready()
			return nil
		}
		f.write("w").want("w@5")
		equal(t, "requests", f.requests(), "w")
	})
}

func TestLateAnswerIsDroppedUnlessItHadAnEffect(t *testing.T) {
	inTree(t, func(_ *testing.T, tr *tree) {
		f := tr.fake("a")
		f.handle = func(context.Context, *process, string) error { time.Sleep(time.Second); return nil }
		read, write := f.read("r"), f.write("w")
		f.kill()
		read.want("r@2")
		write.want("w@1")
	})
}

func TestLostConnectionKillsAtOnceAndKeepsBothCauses(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.boot = func(_ context.Context, p *process) error {
			p.link.Ready()
			if p.number > 1 {
				return nil
			}
			untilKilled(p)
			return errKilled
		}
		f.handle = func(_ context.Context, p *process, _ string) error {
			if p.number == 1 {
				return fmt.Errorf("%w: EOF", ErrLost)
			}
			return nil
		}
		f.read("q").want("q@2").after(0)
		equal(t, "last failure", f.status().GetLastFailure(), "lost the connection: EOF; signal: killed")
	})
}

func TestErrorFromAWorkingChildIsTheAnswer(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		refusal := messages.LSPUnsupported.Errorf("no")
		f.handle = func(context.Context, *process, string) error { return refusal }
		f.read("q").wantError(refusal)
		equal(t, "requests", f.requests(), "q")
		equal(t, "reasons", tr.reasons(), "")
	})
}

func TestRepeatedPoisonNeverFailsTheChild(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.handle = poisonable
		for range 10 {
			f.read("poison").wantCode(messages.ChildFailed, "each of the 3 times", "signal: killed", "stderr of")
			f.write("poison").wantCode(messages.OutcomeUnknown)
		}
		equal(t, "times sent", strings.Count(f.requests(), "poison"), 40)
		f.read("q").want("q@41").after(time.Second)
	})
}

func TestPoisonTakesNoOtherCallWithIt(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.handle = poisonable
		before, poison, twin, behind := f.read("before"), f.read("poison"), f.read("poison"), f.read("behind")
		pass(150 * time.Millisecond)
		write := f.write("write")

		before.want("before@3")
		poison.wantCode(messages.ChildFailed)
		twin.wantCode(messages.ChildFailed)
		behind.want("behind@5")
		write.want("write@5")
		equal(t, "ever failed", strings.Contains(tr.states(), "failed"), false)
	})
}

func TestChildThatDiesOfEveryRequestFails(t *testing.T) {
	inTree(t, func(_ *testing.T, tr *tree) {
		f := tr.fake("a")
		f.handle = poisonable
		for i := range 6 {
			f.read(fmt.Sprint("poison", i)).wantCode(messages.ChildFailed)
		}
		f.wantState("failed")
	})
}

func TestSlowReplayHoldsOtherCallsBackOnlyBriefly(t *testing.T) {
	for kills, held := range map[int]time.Duration{1: 2 * time.Second, 2: 30 * time.Second} {
		inTree(t, func(_ *testing.T, tr *tree) {
			f := tr.fake("a")
			f.handle = func(ctx context.Context, _ *process, text string) error {
				if text == "slow" {
					return work(ctx, time.Hour)
				}
				return nil
			}
			slow := f.read("slow")
			for range kills {
				f.kill()
			}
			f.write("w").want(fmt.Sprint("w@", kills+1)).after(held)
			slow.want(fmt.Sprint("slow@", kills+1))
		})
	}
}
