// Package novelty tells the problems that an edit brought from those that were
// there before it.
package novelty

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// places are positions that a message quotes, which move with the text.
var places = regexp.MustCompile(`(:|\bline )\d+`)

// Introduced returns those of after that were not in before, given the text
// that each list is about. A problem that has moved is not new, and nor is one
// that outlived an edit of its own line. A second copy of one is.
func Introduced(before, after []*messages.Diagnostic, beforeText, afterText string) []*messages.Diagnostic {
	old, current := position.NewMapper(beforeText, position.Dialect{}), position.NewMapper(afterText, position.Dialect{})
	// The same problem is paired off on less and less evidence: its line and
	// those around it, then its line, then nothing but a line that is now gone.
	for _, reach := range []int{1, 0} {
		before, after = unpaired(before, after,
			func(d *messages.Diagnostic) string { return identity(d) + around(old, d, reach) },
			func(d *messages.Diagnostic) string { return identity(d) + around(current, d, reach) })
	}
	if len(before) == 0 || len(after) == 0 {
		return after
	}
	remaining, existing := lineSet(afterText), lineSet(beforeText)
	_, after = unpaired(slices.DeleteFunc(before, func(d *messages.Diagnostic) bool { return remaining[around(old, d, 0)] }), after,
		identity,
		func(d *messages.Diagnostic) string {
			if existing[around(current, d, 0)] {
				return "" // this line was not edited, and had no such problem
			}
			return identity(d)
		})
	return after
}

// unpaired returns what is left of each list once equal keys are paired off.
func unpaired(before, after []*messages.Diagnostic, beforeKey, afterKey func(*messages.Diagnostic) string) (gone, fresh []*messages.Diagnostic) {
	waiting := map[string][]*messages.Diagnostic{}
	for _, d := range before {
		key := beforeKey(d)
		waiting[key] = append(waiting[key], d)
	}
	for _, d := range after {
		if key := afterKey(d); len(waiting[key]) > 0 {
			waiting[key] = waiting[key][1:]
		} else {
			fresh = append(fresh, d)
		}
	}
	for _, left := range waiting {
		gone = append(gone, left...)
	}
	return gone, fresh
}

func identity(d *messages.Diagnostic) string {
	return strings.Join([]string{d.GetSeverity(), d.GetSource(), d.GetCode(), places.ReplaceAllString(d.GetMessage(), "$1"), ""}, "\x00")
}

// around returns a diagnostic's first line and reach lines on each side,
// without the white space that a formatter may change.
func around(text *position.Mapper, d *messages.Diagnostic, reach int) string {
	line := int(d.GetRange().GetStart().GetLine()) - 1
	var lines []string
	for n := max(0, line-reach); n <= line+reach && n < text.Lines(); n++ {
		lines = append(lines, squeeze(text.Line(n)))
	}
	return strings.Join(lines, "\n")
}

func lineSet(text string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(text) {
		set[squeeze(line)] = true
	}
	return set
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), "") }
