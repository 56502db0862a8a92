package edit

import (
	"cmp"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
)

const (
	lf   = "\n"
	crlf = "\r\n"
	cr   = "\r"
)

// Style is how a file's lines end. A zero field has no opinion.
type Style struct {
	// EOL is "\n", "\r\n" or "\r".
	EOL string
	// FinalNewline is whether the last line has an ending.
	FinalNewline *bool
}

// document is a text being edited, and the style that it must keep.
type document struct {
	textfile.File
	style Style
	mixed bool // style.EOL is only the commoner of two endings
}

func newDocument(file textfile.File) *document {
	doc := &document{File: file}
	doc.style.EOL, doc.mixed = DominantEOL(file.Text)
	if file.Text != "" {
		doc.style.FinalNewline = new(trimEOLs(file.Text) != file.Text)
	}
	return doc
}

// DominantEOL returns the commonest line end in text, or "", and whether there are others.
func DominantEOL(text string) (eol string, mixed bool) {
	crlfs := strings.Count(text, crlf)
	lfs := strings.Count(text, lf) - crlfs
	switch {
	case crlfs > lfs:
		return crlf, lfs > 0
	case lfs > 0:
		return lf, crlfs > 0
	case strings.Contains(text, cr):
		return cr, false
	default:
		return "", false
	}
}

func trimEOLs(text string) string { return strings.TrimRight(text, crlf) }

// WithEOL gives every line of text this end, unless that is "".
func WithEOL(text, eol string) string {
	if eol == "" {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, crlf, lf), lf, eol)
}

// apply makes ordered splices, and keeps the line ends.
func (doc *document) apply(splices []splice, breaks position.Breaks) {
	var out strings.Builder
	out.Grow(len(doc.Text))
	copied := 0
	for _, s := range splices {
		if doc.BOM && s.start == 0 {
			s.text = strings.TrimPrefix(s.text, textfile.BOM) // from a server that read the file itself
		}
		out.WriteString(doc.Text[copied:s.start])
		if doc.mixed {
			s.text = inheritEOLs(doc.Text[s.start:s.end], s.text, doc.style.EOL)
			if strings.HasPrefix(doc.Text[s.end:], lf) {
				s.text = strings.TrimSuffix(s.text, cr) // it would turn this line's LF into CRLF
			}
		}
		out.WriteString(s.text)
		copied = s.end
	}
	out.WriteString(doc.Text[copied:])
	doc.Text = out.String()
	if doc.style.EOL == cr && breaks == position.BreaksLF {
		doc.style.EOL = "" // in this language \r ends no line, so it cannot stand in for \n
	}
	if !doc.mixed {
		doc.Text = WithEOL(doc.Text, doc.style.EOL)
	}
}

// inheritEOLs ends the lines of replacement in eol, except that a line which
// it repeats from old keeps its ending: some servers replace a whole file.
func inheritEOLs(old, replacement, eol string) string {
	replacement = WithEOL(replacement, lf)
	if !strings.Contains(old, lf) {
		return WithEOL(replacement, eol)
	}
	oldLines, newLines := strings.SplitAfter(old, lf), strings.SplitAfter(replacement, lf)
	var out strings.Builder
	copied := 0
	for _, diff := range diffLines(strings.SplitAfter(WithEOL(old, lf), lf), newLines) {
		out.WriteString(strings.Join(oldLines[copied:diff.Start], ""))
		out.WriteString(WithEOL(strings.Join(newLines[diff.ReplStart:diff.ReplEnd], ""), eol))
		copied = diff.End
	}
	out.WriteString(strings.Join(oldLines[copied:], ""))
	return out.String()
}

func (doc *document) restyle(wish Style) {
	if wish.EOL != "" {
		if doc.style.EOL == cr {
			doc.Text = strings.ReplaceAll(WithEOL(doc.Text, lf), cr, lf)
		}
		doc.Text, doc.style.EOL, doc.mixed = WithEOL(doc.Text, wish.EOL), wish.EOL, false
	}
	if wish.FinalNewline != nil {
		doc.style.FinalNewline = new(*wish.FinalNewline)
	}
}

// finished returns the text with its final newline as the style says. That
// waits until now, since a server's next batch counts on the newline it sent.
func (doc *document) finished() string {
	text := doc.Text
	switch body := trimEOLs(text); {
	case doc.style.FinalNewline == nil || text == "":
		return text
	case !*doc.style.FinalNewline:
		return body
	case body != text:
		return text
	default:
		seen, _ := DominantEOL(text)
		return text + cmp.Or(doc.style.EOL, seen, lf)
	}
}

func (doc *document) encode() []byte {
	if doc.BOM {
		return []byte(textfile.BOM + doc.finished())
	}
	return []byte(doc.finished())
}
