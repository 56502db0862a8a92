package chaos

import (
	"path/filepath"
	"testing"
	"time"
)

func sound() *History {
	return &History{
		Calls: []Call{
			{Token: "read", End: time.Second, Deadline: time.Minute, Want: "error", Got: "error"},
			{Token: "write", Effect: Writes},
			{Token: "lost", Effect: Runs, Code: "OUTCOME_UNKNOWN"},
			{Token: "given up", Effect: Writes, Code: "FS_ABORTED", Cancelled: true},
		},
		Faults:  []Fault{{Name: "kill", Child: "a", Recovery: time.Second}},
		Effects: map[string]int{"write": 1, "lost": 1}, Restarts: map[string]int{"a": 1},
		Before: map[string]int{"processes": 1}, After: map[string]int{"processes": 1},
	}
}

func TestEachInvariantCatchesItsFaultInASavedHistory(t *testing.T) {
	if found := Check(sound()); len(found) > 0 {
		t.Fatalf("a sound history gave %v", found)
	}
	planted := map[string][]func(*History){
		"each call ends by its deadline": {func(h *History) { h.Calls[0].End = time.Hour }, func(h *History) { h.Calls[0].End = -1 }},
		"no false answer":                {func(h *History) { h.Calls[0].Got = "" }},
		"callers wait through a crash":   {func(h *History) { h.Calls[0].Code = "OUTCOME_UNKNOWN" }},
		"an effect happens once, and in whole": {
			func(h *History) { h.Effects["write"] = 0 }, func(h *History) { h.Effects["lost"] = 2 },
			func(h *History) { h.Effects["lost"] = -1 }, func(h *History) { h.Effects["given up"] = 1 },
		},
		"one live process for each child": {func(h *History) { h.Overlaps = []string{"a"} }},
		"a fault costs one restart":       {func(h *History) { h.Restarts["a"]++ }, func(h *History) { h.Restarts["sibling"]++ }},
		"service returns":                 {func(h *History) { h.Faults[0].Recovery = 0 }},
		"nothing is left behind":          {func(h *History) { h.After["processes"]++ }},
	}
	for name := range invariants {
		if len(planted[name]) == 0 {
			t.Errorf("nothing is planted for %q", name)
		}
		for i, plant := range planted[name] {
			h, path := sound(), filepath.Join(t.TempDir(), "history.json")
			plant(h)
			if err := h.Save(path); err != nil {
				t.Fatal(err)
			}
			loaded, err := Load(path)
			if found := Check(loaded); err != nil || len(found) != 1 || found[0].Invariant != name {
				t.Errorf("%s, %d: found %v, %v", name, i, found, err)
			}
		}
	}
}
