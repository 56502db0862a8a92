// Package identifier finds names in source text, by a rule that fits the
// common languages: letters, digits, marks, "_" and "$".
package identifier

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func isPart(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// At returns the identifier that offset is in or at either end of, or "".
func At(text string, offset int) string {
	start := len(strings.TrimRightFunc(text[:offset], isPart))
	end := len(text) - len(strings.TrimLeftFunc(text[offset:], isPart))
	return text[start:end]
}

// Index returns the offset of the first occurrence of name that is not part of
// a longer identifier, or -1. Macros and templates put "$" before names, so it
// does not make one longer.
func Index(text, name string) int {
	extends := func(r rune, _ int) bool { return r != '$' && isPart(r) }
	for from := 0; name != ""; {
		i := strings.Index(text[from:], name)
		if i < 0 {
			break
		}
		start := from + i
		from = start + len(name)
		if !extends(utf8.DecodeLastRuneInString(text[:start])) && !extends(utf8.DecodeRuneInString(text[from:])) {
			return start
		}
	}
	return -1
}
