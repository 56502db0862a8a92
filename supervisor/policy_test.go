package supervisor

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var epoch = time.Unix(1_000_000, 0)

func TestBackoffDoublesUpToItsCap(t *testing.T) {
	policy := Policy{MaxRestarts: 1000}.withDefaults()
	var h history
	for i := range 1000 {
		want := 5 * time.Second
		if first := []time.Duration{0, 100, 200, 400, 800, 1600, 3200}; i < len(first) {
			want = first[i] * time.Millisecond
		}
		_, jittered := policy.decide(h, ending{reason: reasonCrash}, epoch, 0.5)
		equal(t, "jittered delay", jittered.notBefore.Sub(epoch), want*3/4)
		var v verdict
		h, v = policy.decide(h, ending{reason: reasonCrash}, epoch, 0)
		equal(t, "verdict", v, verdict{reasonCrash, stateBackoff, epoch.Add(want)})
	}
}

func TestWhatBecomesOfAChildOnItsLastRestart(t *testing.T) {
	last := history{streak: 5, asked: 5, suspects: []uint64{7}}
	failed := func(reason messages.RestartReason) verdict {
		return verdict{reason, stateFailed, epoch.Add(15 * time.Second)}
	}
	atOnce := verdict{reasonCrash, stateBackoff, epoch}
	for name, test := range map[string]struct {
		ending ending
		want   verdict
	}{
		"crash":           {ending{reason: reasonCrash}, failed(reasonCrash)},
		"cold":            {ending{reason: reasonCold}, failed(reasonCold)},
		"hung":            {ending{reason: reasonHung}, failed(reasonHung)},
		"answered":        {ending{reason: reasonCrash, answered: true}, atOnce},
		"up long enough":  {ending{reason: reasonCrash, readyAt: epoch.Add(-30 * time.Second), stopAt: epoch}, atOnce},
		"up too briefly":  {ending{reason: reasonCrash, readyAt: epoch.Add(-29 * time.Second), stopAt: epoch}, failed(reasonCrash)},
		"never ready":     {ending{reason: reasonCrash, stopAt: epoch}, failed(reasonCrash)},
		"known request":   {ending{reason: reasonCrash, requests: []uint64{1, 7}}, verdict{reasonCrash, stateBackoff, epoch.Add(800 * time.Millisecond)}},
		"new request":     {ending{reason: reasonCrash, requests: []uint64{1}}, failed(reasonCrash)},
		"evicted":         {ending{reason: reasonEvicted}, verdict{reason: reasonEvicted, state: stateIdle}},
		"permanent":       {ending{reason: reasonPermanent}, verdict{reason: reasonPermanent, state: stateFailed}},
		"pardoned":        {ending{reason: reasonCrash, pardoned: true}, verdict{reason: reasonCrash, state: stateIdle}},
		"asked too often": {ending{reason: reasonPlanned}, failed(reasonCrash)},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := Policy{}.withDefaults().decide(last, test.ending, epoch, 0)
			equal(t, "verdict", got, test.want)
		})
	}
}

func TestPolicyIsPureAndOneRequestNeverFailsAChild(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		equal(t, "setting the seed", flag.Set("rapid.seed", "1"), nil)
	}
	rapid.Check(t, func(t *rapid.T) {
		policy := Policy{MaxRestarts: rapid.IntRange(1, 5).Draw(t, "budget")}.withDefaults()
		var h history
		for range 50 {
			e := ending{
				reason:   rapid.SampledFrom([]messages.RestartReason{reasonCrash, reasonCold, reasonHung, reasonPlanned}).Draw(t, "reason"),
				answered: rapid.Bool().Draw(t, "answered"),
				requests: append(rapid.SliceOfN(rapid.Uint64(), 0, 3).Draw(t, "bystanders"), 7),
			}
			before := slices.Clone(h.suspects)
			next, v := policy.decide(h, e, epoch, rapid.Float64Range(0, 0.999).Draw(t, "jitter"))
			if v.state == stateFailed || v.notBefore.After(epoch) || !slices.Equal(before, h.suspects) {
				t.Fatalf("decide(%v, %v) = %v", h, e, v)
			}
			h = next
		}
	})
}
