// Package identifier finds names in source text, by a rule that fits the
// common languages: letters, digits, marks, "_" and "$".
package identifier

import (
	"iter"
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

// IsValid reports whether a text is one identifier.
func IsValid(text string) bool {
	for _, first := range In(text) {
		return first == text
	}
	return false
}

// All yields the offset of each occurrence of name that is not part of a longer
// identifier. Macros and templates put "$" before names, so it does not make one longer.
func All(text, name string) iter.Seq[int] {
	extends := func(r rune, _ int) bool { return r != '$' && isPart(r) }
	return func(yield func(int) bool) {
		for from := 0; name != ""; {
			i := strings.Index(text[from:], name)
			if i < 0 {
				return
			}
			start := from + i
			from = start + len(name)
			whole := !extends(utf8.DecodeLastRuneInString(text[:start])) && !extends(utf8.DecodeRuneInString(text[from:]))
			if whole && !yield(start) {
				return
			}
		}
	}
}

// Index returns the first offset of All, or -1.
func Index(text, name string) int {
	for offset := range All(text, name) {
		return offset
	}
	return -1
}

// In yields each identifier in a text, with its offset. Numbers are not among them.
func In(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for offset := 0; ; {
			skip := strings.IndexFunc(text[offset:], isPart)
			if skip < 0 {
				return
			}
			offset += skip
			name := At(text[offset:], 0)
			if first, _ := utf8.DecodeRuneInString(name); !unicode.IsDigit(first) && !yield(offset, name) {
				return
			}
			offset += len(name)
		}
	}
}
