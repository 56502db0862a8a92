//go:build unix

package edit

import (
	"errors"
	"fmt"
	"maps"
	"testing"
)

// scenario is an edit to cut short, and the two states that it may end in.
type scenario struct {
	before, after files
	operations    func(f *fixture) error
}

var oneFile = scenario{
	before:     files{"edited": "e"},
	after:      files{"edited": "xe"},
	operations: func(f *fixture) error { return f.prepend("edited", "x") },
}

var manyFiles = scenario{
	before: files{
		"edited": "e", "moved": "m", "left": "l", "right": "r", "doomed": folder, "doomed/in": "i",
		"old": folder, "old/file": "f", "old/link": link + "file",
	},
	after: files{
		"edited": "xe", "moved": folder, "moved/inside": "m", "left": "r", "right": "l",
		"new": folder, "new/deep": folder, "new/deep/made": "",
		"renamed": folder, "renamed/file": "xf", "renamed/link": link + "file",
	},
	operations: func(f *fixture) error {
		return errors.Join(
			f.prepend("edited", "x"), f.delete("doomed"), f.create("new/deep/made"),
			f.rename("moved", "spare"), f.rename("spare", "moved/inside"),
			f.rename("left", "spare"), f.rename("right", "left"), f.rename("spare", "right"),
			f.rename("old", "renamed"), f.prepend("renamed/file", "x"),
		)
	},
}

func (s scenario) draft(t tester) *fixture {
	t.Helper()
	f := newFixture(t, s.before)
	f.must(s.operations(f))
	return f
}

// steps returns the names of the steps that a commit takes when all goes well.
func (s scenario) steps(t tester) (names []string) {
	f := s.draft(t)
	f.journal.beforeStep = func(step string) error {
		names = append(names, step)
		return nil
	}
	f.must(f.commit())
	f.expect(s.after)
	return names
}

func eachStep(t *testing.T, test func(t *testing.T, s scenario, step int)) {
	for size, s := range map[string]scenario{"one": oneFile, "many": manyFiles} {
		for step, name := range s.steps(t) {
			t.Run(fmt.Sprintf("%s %d %s", size, step, name), func(t *testing.T) {
				t.Parallel()
				test(t, s, step)
			})
		}
	}
}

// atStep returns a hook that acts before the step with this 0-based number.
func atStep(n int, act func() error) func(string) error {
	return func(string) error {
		if n--; n != -1 {
			return nil
		}
		return act()
	}
}

func (m files) with(name, content string) files {
	changed := maps.Clone(m)
	changed[name] = content
	return changed
}
