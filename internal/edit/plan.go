package edit

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Plan returns the net effect of the draft, sorted by path. What ends up as it
// was is left out.
func (d *Draft) Plan() *messages.EditPlan {
	placed := map[*node]bool{}
	for _, s := range d.slots {
		placed[s.is] = !s.staysFolder()
	}
	plan := &messages.EditPlan{}
	for _, s := range d.slots {
		if s.staysFolder() {
			continue
		}
		deleted := s.was != nil && !placed[s.was]
		if deleted && s.was.isA(kindFile) && s.is.isA(kindFile) && s.is.origin == nil {
			plan.Changes = append(plan.Changes, newChange(s.was, s)) // made anew in the same place
			continue
		}
		if deleted {
			plan.Changes = append(plan.Changes, newChange(s.was, &slot{}))
		}
		switch {
		case s.is == nil:
		case s.is.origin == nil || s.is.origin.staysFolder():
			plan.Changes = append(plan.Changes, newChange(nil, s))
		default:
			plan.Changes = append(plan.Changes, newChange(s.is, s))
		}
	}
	plan.Changes = slices.DeleteFunc(plan.Changes, func(c *messages.PathChange) bool {
		return c.GetOldPath() == c.GetNewPath() && c.NewContent == nil
	})
	slices.SortFunc(plan.Changes, compareChanges)
	return plan
}

// staysFolder is true if s needs no change, whichever folder has come to it.
func (s *slot) staysFolder() bool { return s.was.isA(kindFolder) && s.is.isA(kindFolder) }

// newChange returns the change by which old, from disk, becomes what is in s.
// Either may be nothing.
func newChange(old *node, s *slot) *messages.PathChange {
	change := &messages.PathChange{Kind: cmp.Or(old, s.is).kind, NewPath: s.path}
	if old != nil {
		change.OldPath, change.OldFingerprint = old.origin.path, old.fingerprint
		change.AskedPaths = slices.Clone(old.asked)
	}
	if n := s.is; n != nil {
		change.Edits = int32(n.edits)
		change.AskedPaths = append(change.AskedPaths, n.asked...)
		if n.rewritten {
			if content := n.doc.encode(); !proto.Equal(fingerprintOf(content), change.GetOldFingerprint()) {
				change.NewContent = content
			}
		}
	}
	if old != nil && (s.is == nil || change.NewContent != nil) {
		change.OldContent = old.original
	}
	change.AskedPaths = sortedSet(change.AskedPaths)
	return change
}

func compareChanges(a, b *messages.PathChange) int {
	return cmp.Or(cmp.Compare(pathOf(a), pathOf(b)), cmp.Compare(a.GetNewPath(), b.GetNewPath()))
}

// movement is what a PathChange and a JournalEntry share.
type movement interface {
	GetOldPath() string
	GetNewPath() string
}

// pathOf returns the path that a change is known by.
func pathOf(m movement) string { return cmp.Or(m.GetNewPath(), m.GetOldPath()) }

// realPaths returns the paths that a change writes.
func realPaths(m movement) []string { return sortedSet([]string{m.GetOldPath(), m.GetNewPath()}) }

// Paths returns, sorted, every path that plan touches: by the name that it was
// asked for and by its real one.
func Paths(plan *messages.EditPlan) []string {
	var all []string
	for _, change := range plan.GetChanges() {
		all = append(append(all, realPaths(change)...), change.GetAskedPaths()...)
	}
	return sortedSet(all)
}

// sortedSet sorts paths in place, and drops repeated and empty ones.
func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}
