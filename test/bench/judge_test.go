package main

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestWrongAnswersAreToldFromRightOnes(t *testing.T) {
	w := &workspace{project: tinyGo("tiny")}
	own, dependency, mended := edit{mark: "missing_7"}, edit{mark: w.helper}, edit{}
	for _, c := range []struct {
		after        edit
		answer, want string
	}{
		{own, "undefined: missing_7", ""},
		{own, "undefined: missing_3", "stale"},
		{own, "undefined: dep.Benchhelper", "stale"},
		{own, "no diagnostics", "false clean"},
		{dependency, "undefined: dep.Benchhelper", ""},
		{dependency, "undefined: missing_7", "stale"},
		{dependency, "no diagnostics", "false clean"},
		{mended, "no diagnostics", ""},
		{mended, "undefined: dep.Benchhelper", "stale"},
		{mended, "own.go: unconfirmed (loading)", "unconfirmed"},
		{mended, "own.go: not checked (excluded)", "unconfirmed"},
	} {
		if got := w.judge(c.after, c.answer, nil); got != c.want {
			t.Errorf("%q after %+v is judged %q, want %q", c.answer, c.after, got, c.want)
		}
	}
	if got := w.judge(mended, "", io.EOF); got != "error" {
		t.Errorf("a failed call is judged %q", got)
	}
}

func TestAGoalHoldsOnlyOnEvidence(t *testing.T) {
	taking := func(ms time.Duration) *samples { return &samples{times: []time.Duration{ms * time.Millisecond}} }
	onceWrong := taking(1)
	onceWrong.wrong = map[string]int{"stale": 1}
	for name, c := range map[string]struct {
		ours, theirs *samples
		holds        bool
	}{
		"at the limit":                {taking(10), taking(100), true},
		"past the limit":              {taking(11), taking(100), false},
		"fast but once wrong":         {onceWrong, taking(100), false},
		"never right":                 {&samples{never: 1}, taking(100), false},
		"far inside a peer's silence": {taking(10), &samples{never: 1}, true},
		"too near a peer's silence":   {taking(1000), &samples{never: 1}, false},
		"a floor that fails":          {taking(10), &samples{name: rawName, never: 1}, false},
	} {
		var row strings.Builder
		table{&row}.compare("", "", c.ours, c.theirs, atMost(0.1))
		if !strings.HasSuffix(row.String(), "| "+verdict(c.holds)+" |\n") {
			t.Errorf("%s: %s", name, &row)
		}
	}
}
