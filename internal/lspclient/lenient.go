package lspclient

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// The protocol package refuses a whole reply over one off-spec value, such as
// a line of -1 or 1.0, a column of 2^53-1 or a null severity. Replies are
// therefore decoded into the types here, which take the nearest valid value.

// Number is any JSON number, clamped to LSP's uinteger. Anything else is 0.
type Number uint32

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	value, _ := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	*n = Number(min(max(value, 0), math.MaxInt32))
	return nil
}

// Text is a string, a number as written, or the value of a markup object.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"', 'n':
		return lspwire.Unmarshal(data, (*string)(t))
	case '{':
		var markup struct {
			Value Text `json:"value"`
		}
		err := lspwire.Unmarshal(data, &markup)
		*t = markup.Value
		return err
	}
	*t = Text(data)
	return nil
}

// File is the path that a file URI names. Any other URI is kept as written.
type File string

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *File) UnmarshalText(text []byte) error {
	*f = File(text)
	if parsed, err := uri.Parse(string(text)); err == nil && parsed.IsFile() {
		*f = File(paths.Canonical(parsed.FsPath()))
	}
	return nil
}

// Position is [protocol.Position].
type Position struct {
	Line      Number `json:"line"`
	Character Number `json:"character"`
}

// Protocol converts the position.
func (p Position) Protocol() protocol.Position {
	return protocol.Position{Line: uint32(p.Line), Character: uint32(p.Character)}
}

// Compare orders positions.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Line, other.Line), cmp.Compare(p.Character, other.Character))
}

// Range is [protocol.Range].
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Protocol converts the range.
func (r Range) Protocol() protocol.Range {
	return protocol.Range{Start: r.Start.Protocol(), End: r.End.Protocol()}
}

// RangeOf is the reverse of [Range.Protocol].
func RangeOf(r protocol.Range) Range {
	return Range{
		Start: Position{Number(r.Start.Line), Number(r.Start.Character)},
		End:   Position{Number(r.End.Line), Number(r.End.Character)},
	}
}

// Touches reports whether two ranges overlap or meet.
func (r Range) Touches(other Range) bool {
	return r.Start.Compare(other.End) <= 0 && other.Start.Compare(r.End) <= 0
}

// Location is [protocol.Location].
type Location struct {
	File  File  `json:"uri"`
	Range Range `json:"range"`
}

// Locations is any of the forms in which a server gives places: one location, a
// list of them, or a list of links.
type Locations []Location

// UnmarshalJSON implements json.Unmarshaler.
func (l *Locations) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	var places []struct {
		File        File  `json:"uri"`
		Range       Range `json:"range"`
		Target      File  `json:"targetUri"`
		TargetRange Range `json:"targetSelectionRange"`
	}
	err := lspwire.Unmarshal(data, &places)
	*l = nil
	for _, p := range places {
		if p.Target != "" {
			p.File, p.Range = p.Target, p.TargetRange
		}
		*l = append(*l, Location{File: p.File, Range: p.Range})
	}
	return err
}
