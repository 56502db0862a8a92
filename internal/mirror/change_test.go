package mirror

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
)

func TestChangedLinesTurnOneTextIntoTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", "é", "è", "😀", "\n", "\n", "\r\n"}
	text := func() string {
		var b strings.Builder
		for range random.IntN(8) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	for range 20000 {
		head, tail := text(), text()
		old, want := head+text()+tail, head+text()+tail
		before := newText(textfile.File{Text: old}, position.Dialect{Encoding: position.Encoding(random.IntN(3))})
		change := changedLines(before, want)
		if got := old[:before.Server.Offset(change.Range.Start)] + change.Text + old[before.Server.Offset(change.Range.End):]; got != want {
			t.Fatalf("%q became %q by %+v, want %q", old, got, change, want)
		}
	}
}
