package edit

import (
	"cmp"
	"fmt"
	"slices"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/position"
)

// splice replaces the bytes from start up to end.
type splice struct {
	start, end int
	text       string
}

// sortEdits returns a batch in text order. Inserts at one position keep their
// order, and come before a replacement that starts there.
func sortEdits(edits []protocol.TextEdit) []protocol.TextEdit {
	sorted := slices.Clone(edits)
	slices.SortStableFunc(sorted, func(a, b protocol.TextEdit) int {
		return cmp.Or(comparePositions(a.Range.Start, b.Range.Start), comparePositions(a.Range.End, b.Range.End))
	})
	return sorted
}

func comparePositions(a, b protocol.Position) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Character, b.Character))
}

// toSplices checks a sorted batch against the text of the file called name.
func toSplices(name, text string, edits []protocol.TextEdit, dialect position.Dialect) ([]splice, error) {
	mapper := position.NewMapper(text, dialect)
	splices := make([]splice, 0, len(edits))
	covered := 0
	for i, edit := range edits {
		start, end := edit.Range.Start, edit.Range.End
		line := int64(start.Line) + 1
		next := splice{mapper.Offset(start), mapper.Offset(end), edit.NewText}
		switch {
		case comparePositions(start, end) > 0:
			return nil, errBadEdits(name, fmt.Sprintf("have a reversed range at line %d", line))
		case line > int64(mapper.Lines())+1: // servers write the end of a file as the line after it
			return nil, errBadEdits(name, fmt.Sprintf("start at line %d, past the end of the file", line))
		case i > 0 && start != end && edit == edits[i-1]:
			continue
		case next.start < covered:
			return nil, errBadEdits(name, fmt.Sprintf("overlap at line %d", line))
		}
		splices = append(splices, next)
		covered = next.end
	}
	return splices, nil
}
