package watch

import (
	"slices"
	"strings"
)

// Op is what became of a file.
type Op int

// The values are those of LSP's FileChangeType.
const (
	Created Op = iota + 1
	Changed
	Deleted
	// returned is Changed with WasAbsent, inside a changeSet.
	returned
)

func (op Op) String() string {
	switch op {
	case Created:
		return "created"
	case Changed:
		return "changed"
	case Deleted:
		return "deleted"
	default:
		return "unchanged"
	}
}

// Change is the net effect on one file between two barriers.
type Change struct {
	// Path is absolute, and under the root as it was given.
	Path string
	Op   Op
	// WasAbsent marks a changed file that was gone for a while, so that a listing of its
	// folder may have lacked it. A folder whose stats are compared does not always show that.
	WasAbsent bool
}

// changeSet holds one net Op for each path. A nil set records nothing.
type changeSet map[string]Op

func (c changeSet) add(path string, op Op) {
	switch before := c[path]; {
	case c == nil:
	case before == Created && op == Deleted:
		delete(c, path)
	case before == Created, before == returned && op == Changed:
	case before == Deleted && op == Created:
		c[path] = returned
	default:
		c[path] = op
	}
}

func (c changeSet) sorted() []Change {
	var changes []Change
	for path, op := range c {
		if op == returned {
			changes = append(changes, Change{path, Changed, true})
		} else {
			changes = append(changes, Change{Path: path, Op: op})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}
