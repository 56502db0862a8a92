package supervisor

import (
	"testing"
	"time"
)

func TestChildLingersAfterItsLastLease(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.read("q").want("q@1")
		tr.Start(f.Spec, "s2")
		equal(t, "leases", f.status().GetLeases(), 2)
		tr.Release("s1")
		pass(24 * time.Hour)
		tr.Release("s2")
		pass(29 * time.Second)
		f.wantState("ready")
		pass(time.Second)
		equal(t, "states", tr.states(), "idle starting ready stopping idle gone")
		equal(t, "reasons", tr.reasons(), "idle")
		equal(t, "actors", tr.LiveActors(), 3)
	})
}

func TestLeasedChildStopsWhenIdleUntilTheNextCall(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.Policy.IdleAfter = time.Minute
		f.handle = takes(2 * time.Minute)
		f.linger = func(p *process) { equal(t, "killed without grace", p.killed(), false) }
		f.write("q").want("q@1")
		pass(59 * time.Second)
		f.wantState("ready")
		pass(time.Hour)
		f.wantState("idle")
		f.write("q").want("q@2")
	})
}

func TestCallDuringAnIdleStopWaitsForTheSuccessor(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		f := tr.fake("a")
		f.linger = untilKilled
		f.send(t.Context(), "q", Request{}).want("q@1")
		pass(31 * time.Second)
		f.wantState("stopping")
		f.write("q").want("q@2").after(4 * time.Second)
	})
}

func TestLeastRecentlyUsedChildMakesRoom(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		a, b, c := tr.fake("a"), tr.fake("b"), tr.fake("c")
		b.linger = untilKilled
		for _, f := range []*fake{a, b, a} {
			f.read("q").want("q@1")
			pass(time.Second)
		}
		c.read("q").want("q@1").after(5 * time.Second)
		a.wantState("ready")
		b.wantState("idle")
		equal(t, "reasons", tr.reasons(), "evicted")
	}, Kind{Name: "lsp", MaxLive: 2})
}

func TestBusyChildIsNotEvicted(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		a, b := tr.fake("a"), tr.fake("b")
		a.handle = takes(time.Minute)
		busy := a.write("q")
		b.read("q").want("q@1").after(time.Minute)
		busy.want("q@1")
		equal(t, "restarts", a.status().GetRestarts(), 0)
	}, Kind{Name: "lsp", MaxLive: 1})
}

func TestWarmingAheadEvictsNobody(t *testing.T) {
	inTree(t, func(t *testing.T, tr *tree) {
		a, b := tr.fake("a"), tr.fake("b")
		a.read("q").want("q@1")
		tr.Start(b.Spec, "s2")
		a.wantState("ready")
		b.wantState("idle")
		equal(t, "retire error", tr.Retire(t.Context(), "lsp", "a"), nil)
		b.wantState("ready")
	}, Kind{Name: "lsp", MaxLive: 1})
}
