package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	// Lateness is how long after its deadline a call may take to return.
	Lateness = 10 * time.Second
	// MaxRecovery is how long a child may take to answer again: the time to notice a hang, and a start.
	MaxRecovery = time.Minute
)

// Violation is a broken invariant.
type Violation struct{ Invariant, Detail string }

type report func(format string, args ...any)

var invariants = map[string]func(*History, report){
	"each call ends by its deadline":       eachCall(endsInTime),
	"no false answer":                      eachCall(answersTruly),
	"callers wait through a crash":         eachCall(failsOnlyAsPromised),
	"an effect happens once, and in whole": effectsHappenOnce,
	"one live process for each child":      func(h *History, fail report) { each(h.Overlaps, func(child string) { fail("%s had two", child) }) },
	"a fault costs one restart":            restartsMatchFaults,
	"service returns":                      serviceReturns,
	"nothing is left behind":               nothingIsLeft,
}

// Check returns what a history breaks, by invariant.
func Check(h *History) (all []Violation) {
	for _, name := range slices.Sorted(maps.Keys(invariants)) {
		invariants[name](h, func(format string, args ...any) { all = append(all, Violation{name, fmt.Sprintf(format, args...)}) })
	}
	return all
}

func each[T any](all []T, do func(T)) {
	for _, one := range all {
		do(one)
	}
}

func eachCall(check func(Call) string) func(*History, report) {
	return func(h *History, fail report) {
		each(h.Calls, func(c Call) {
			if wrong := check(c); wrong != "" {
				fail("%s %s of %s at %s %s", c.Tool, c.Token, c.Session, c.Start, wrong)
			}
		})
	}
}

func endsInTime(c Call) string {
	if c.End < c.Start || c.End > c.Deadline+Lateness {
		return fmt.Sprintf("ended at %s, with its deadline at %s", c.End, c.Deadline)
	}
	return ""
}

// answersTruly also catches an answer that crossed from another call, since each wants its own token.
func answersTruly(c Call) string {
	if c.Code == "" && c.Got != c.Want {
		return fmt.Sprintf("gave %q, and the truth is %q", c.Got, c.Want)
	}
	return ""
}

func failsOnlyAsPromised(c Call) string {
	if c.Code == "" || c.Cancelled || c.Effect != Reads && c.Code == string(messages.OutcomeUnknown) {
		return ""
	}
	return fmt.Sprintf("failed with %s: %s", c.Code, c.Got)
}

func effectsHappenOnce(h *History, fail report) {
	each(h.Calls, func(c Call) {
		times := h.Effects[c.Token]
		unknown := c.Code == string(messages.OutcomeUnknown)
		if c.Effect != Reads && (times < 0 || times > 1 || !unknown && (times == 1) != (c.Code == "")) {
			fail("%s %s ended in %q, and its count is %d", c.Tool, c.Token, c.Code, times)
		}
	})
}

// restartsMatchFaults is also what shows that no sibling was disturbed.
func restartsMatchFaults(h *History, fail report) {
	faults := map[string]int{}
	each(h.Faults, func(f Fault) { faults[f.Child]++ })
	for _, child := range slices.Sorted(maps.Keys(h.Restarts)) {
		if h.Restarts[child] > faults[child] {
			fail("%s failed %d times after %d faults", child, h.Restarts[child], faults[child])
		}
	}
}

func serviceReturns(h *History, fail report) {
	each(h.Faults, func(f Fault) {
		if f.Recovery <= 0 || f.Recovery > MaxRecovery {
			fail("%s gave no right answer within %s of %s at %s", f.Child, MaxRecovery, f.Name, f.At)
		}
	})
}

func nothingIsLeft(h *History, fail report) {
	for _, kind := range slices.Sorted(maps.Keys(h.After)) {
		if h.After[kind] > h.Before[kind] {
			fail("%s went from %d to %d", kind, h.Before[kind], h.After[kind])
		}
	}
}
