package tools

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// handful is how many things are still named one by one.
const handful = 5

func itoa[T int | int32](n T) string { return strconv.Itoa(int(n)) }

// counted gives "1 file" or "2 files".
func counted[T int | int32](n T, noun string) string {
	if n != 1 && noun != messages.SeverityInformation {
		noun += "s"
	}
	return itoa(n) + " " + noun
}

// someOf names up to a handful, and counts the rest.
func someOf(names []string) string {
	if len(names) <= handful {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:handful], ", ") + " and " + itoa(len(names)-handful) + " more"
}

func positionText(p *messages.Position) string {
	return itoa(p.GetLine()) + ":" + itoa(p.GetCharacter())
}

// rangeText gives L:C, L:C-C2 or L:C-L2:C2.
func rangeText(r *messages.Range) string {
	start, end := r.GetStart(), r.GetEnd()
	switch {
	case end.GetLine() > start.GetLine():
		return positionText(start) + "-" + positionText(end)
	case end.GetCharacter() > start.GetCharacter():
		return positionText(start) + "-" + itoa(end.GetCharacter())
	}
	return positionText(start)
}

// prefix returns the first chars characters of text.
func prefix(text string, chars int) string {
	for offset := range text {
		if chars--; chars < 0 {
			return text[:offset]
		}
	}
	return text
}

// clipped shortens text to chars characters, and says so.
func clipped(text string, chars int) string {
	if len(text) <= chars {
		return text
	}
	head := prefix(text, chars)
	if len(head) == len(text) {
		return text
	}
	return head + "… (" + counted(utf8.RuneCountInString(text[len(head):]), "more character") + ")"
}

// limitName says which setting cut a list: the tool's own when all that it allows is shown.
func limitName(keep, allowed int, own string) string {
	if keep < allowed {
		return "maxResultChars"
	}
	return own
}

// ProgressText gives "rust-analyzer: Indexing, 40%".
func ProgressText(progress *messages.Progress) string {
	if progress.Percent == nil {
		return progress.GetMessage()
	}
	return progress.GetMessage() + ", " + itoa(int(progress.GetPercent())) + "%"
}
