package mirror

import (
	"strings"

	"go.lsp.dev/protocol"
)

// contentChange replaces a range or, without one, the whole text.
//
// A server that takes ranges gets one. It reparses less, and that is the path
// that editors exercise: given a whole text, vtsls replaces only as many lines
// as the new one has, and goes on checking the old tail.
type contentChange struct {
	Range *protocol.Range `json:"range,omitzero"`
	Text  string          `json:"text"`
}

// changedLines returns the one run of whole lines that turns before into after.
func changedLines(before *Text, after string) contentChange {
	old := before.Text
	head := 0
	for limit := min(len(old), len(after)); head < limit && old[head] == after[head]; {
		head++
	}
	head = strings.LastIndexByte(old[:head], '\n') + 1

	tail := 0
	for limit := min(len(old), len(after)) - head; tail < limit && old[len(old)-1-tail] == after[len(after)-1-tail]; {
		tail++
	}
	_, wholeLines, _ := strings.Cut(old[len(old)-tail:], "\n")
	tail = len(wholeLines)
	return contentChange{Range: new(before.ServerRange(Span{head, len(old) - tail})), Text: after[head : len(after)-tail]}
}

// hasOddBreaks reports whether servers, or two parts of one, may disagree on
// where a text's lines end. No range is then safe.
func hasOddBreaks(text string) bool {
	return strings.Count(text, "\r") != strings.Count(text, "\r\n") || strings.Contains(text, "\u2028") || strings.Contains(text, "\u2029")
}
