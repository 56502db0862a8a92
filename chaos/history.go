// Package chaos checks toolkeeper's promises under faults. A run records a
// [History] of calls, faults and what was left over, and [Check] holds it against
// the invariants.
//
// A seed fixes a run's choices but not how its processes interleave, so a history
// that fails is saved, and can be checked again.
package chaos

import (
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// historyVersion is that of the saved form.
const historyVersion = 1

// History is all that a run saw. Times count from its start.
type History struct {
	Version int
	Seed    uint64
	Calls   []Call
	Faults  []Fault
	// Effects counts how often each call that has an effect really had it, by Call.Token.
	Effects map[string]int
	// Overlaps names the children that were seen with two processes at once.
	Overlaps []string
	// Restarts counts each child's failures, by its name.
	Restarts map[string]int
	// Before and After count processes, descriptors and the like, by kind.
	Before, After map[string]int
}

// Call is one that was made.
type Call struct {
	Session, Tool string
	// Token is unique to the call, and is in its answer and its effect.
	Token                string
	Start, End, Deadline time.Duration
	// Code is empty for success.
	Code      string
	Cancelled bool
	// Effect is what the call does.
	Effect Effect
	// Want is what the oracle says the answer is, and Got what it was.
	Want, Got string
}

// Effect is a kind of call.
type Effect int

// The kinds.
const (
	Reads Effect = iota
	// Writes is an edit of several files. Its count in Effects is negative if only some have it.
	Writes
	Runs
)

// Fault is one that was injected.
type Fault struct {
	Name, Child string
	At          time.Duration
	// Recovery is how long it then took the child to give a right answer, or 0 if it never did.
	Recovery time.Duration
}

// Save writes the history as JSON.
func (h *History) Save(path string) error {
	h.Version = historyVersion
	encoded, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

// Load reads what Save wrote.
func Load(path string) (*History, error) {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	h := &History{}
	if err := json.Unmarshal(encoded, h); err != nil {
		return nil, fmt.Errorf("%s is not a saved history: %w", path, err)
	}
	if h.Version != historyVersion {
		return nil, fmt.Errorf("%s has version %d, and this release reads %d", path, h.Version, historyVersion)
	}
	return h, nil
}
