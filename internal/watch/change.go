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
}

// changeSet holds one net Op for each path. A nil set records nothing.
type changeSet map[string]Op

func (c changeSet) add(path string, op Op) {
	switch before := c[path]; {
	case c == nil:
	case before == Created && op == Deleted:
		delete(c, path)
	case before == Created:
	case before == Deleted && op == Created:
		c[path] = Changed
	default:
		c[path] = op
	}
}

func (c changeSet) sorted() []Change {
	var changes []Change
	for path, op := range c {
		changes = append(changes, Change{path, op})
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}
