//go:build unix

package edit

import (
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

type edits = []protocol.TextEdit

func TestABatchFollowsLSPAndKeepsTheFilesStyle(t *testing.T) {
	const bom, end = textfile.BOM, math.MaxUint32
	for name, c := range map[string]struct {
		before string
		edits  edits
		after  string
	}{
		"inserts keep order":  {"ab", edits{at(0, 1, 0, 2, "B"), at(0, 1, 0, 1, "2"), at(0, 1, 0, 1, "1"), at(0, 1, 0, 1, "1")}, "a211B"},
		"duplicates":          {"abc", edits{at(0, 0, 0, 1, "X"), at(0, 2, 0, 3, "Z"), at(0, 0, 0, 1, "X")}, "XbZ"},
		"end is clamped":      {"a\nb\n", edits{at(1, 0, end, end, "c\n")}, "a\nc\n"},
		"start at the end":    {"a\n", edits{at(2, 0, 2, 0, "b\n")}, "a\nb\n"},
		"BOM":                 {bom + "ab", edits{at(0, 0, 0, 1, "X")}, bom + "Xb"},
		"BOM is not doubled":  {bom + "a", edits{at(0, 0, 1, 0, bom+"b")}, bom + "b"},
		"CRLF stays":          {"a\r\nb\r\n", edits{at(1, 0, 1, 0, "x\ny\r\n")}, "a\r\nx\r\ny\r\nb\r\n"},
		"stripped CRs return": {"a \r\nb\r\n", edits{at(0, 1, 0, 3, ""), at(1, 1, 2, 0, "\n")}, "a\r\nb\r\n"},
		"LF stays":            {"a\nb\n", edits{at(0, 1, 0, 1, "\r"), at(1, 0, 1, 0, "x\r\n")}, "a\nx\nb\n"},
		"CR stays":            {"a\rb\r", edits{at(1, 0, 1, 0, "x\n")}, "a\rx\rb\r"},
		"mixed":               {"a\r\nb\nc\r\n", edits{at(1, 0, 1, 1, "x\ny")}, "a\r\nx\r\ny\nc\r\n"},
		"mixed, all replaced": {"a\r\nb\nc\r\n", edits{at(0, 0, 3, 0, "a\nb\nx\nc\n")}, "a\r\nb\nx\r\nc\r\n"},
		"mixed, CRs added":    {"a\r\nb\nc\n", edits{at(1, 1, 1, 1, "!\r")}, "a\r\nb!\nc\n"},
		"no final newline":    {"a\r\nb", edits{at(1, 0, 1, 1, "c\n")}, "a\r\nc"},
		"final newline":       {"a\r\n", edits{at(0, 0, 1, 0, "b")}, "b\r\n"},
		"emptied":             {"a\n", edits{at(0, 0, 1, 0, "")}, ""},
		"empty has no style":  {"", edits{at(0, 0, 0, 0, "a\r\nb\n")}, "a\r\nb\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, files{"a": c.before})
			f.must(f.edit("a", c.edits...))
			f.must(f.commit())
			f.expect(files{"a": c.after})
		})
	}
}

func TestABadBatchIsTheServersError(t *testing.T) {
	f := newFixture(t, files{"a": "abc\n"})
	f.refused(f.edit("a", at(0, 0, 0, 2, "x"), at(0, 1, 0, 3, "y")), messages.LSPServerError, "to a overlap at line 1")
	f.refused(f.edit("a", at(0, 0, 0, 2, "x"), at(0, 0, 0, 2, "y")), messages.LSPServerError, "overlap")
	f.refused(f.edit("a", at(0, 2, 0, 1, "x")), messages.LSPServerError, "reversed")
	f.refused(f.edit("a", at(3, 0, 3, 0, "x")), messages.LSPServerError, "past the end")
}

func TestALaterBatchSeesTheNewlineThatTheServerSent(t *testing.T) {
	f := newFixture(t, files{"a": "a"})
	f.must(f.edit("a", at(0, 1, 0, 1, "\n")))
	f.must(f.edit("a", at(1, 0, 1, 0, "b\n")))
	if text, err := f.Text(t.Context(), f.path("a")); text != "a\nb" || err != nil {
		t.Fatalf("Text = %q, %v", text, err)
	}
}

func TestRestyleOverridesWhatWouldBeKept(t *testing.T) {
	f := newFixture(t, files{"mixed": "a\r\nb\nc", "old": "a\rb\r"})
	f.must(f.Restyle(t.Context(), f.path("mixed"), Style{EOL: crlf, FinalNewline: new(true)}))
	f.must(f.prepend("mixed", "x\n"))
	f.must(f.Restyle(t.Context(), f.path("old"), Style{EOL: lf, FinalNewline: new(false)}))
	f.refused(f.Restyle(t.Context(), f.path("old"), Style{EOL: "lf"}), messages.InvalidArgument, "not a line ending")
	f.must(f.commit())
	f.expect(files{"mixed": "x\r\na\r\nb\r\nc\r\n", "old": "a\nb"})
}

func TestWhatEndsAsItWasIsNotInThePlan(t *testing.T) {
	f := newFixture(t, files{"a": "a", "b": "b\r\n", "d/c": "c"})
	f.must(f.edit("a", at(0, 1, 0, 1, "\n")))
	f.must(f.edit("b", at(0, 0, 1, 0, "b\n")))
	f.must(errors.Join(f.rename("d", "e"), f.rename("e", "d"), f.create("d/x"), f.delete("d/x")))
	f.must(errors.Join(f.delete("d/c"), f.create("d/c"), f.prepend("d/c", "c")))
	if plan := f.Plan(); len(plan.GetChanges()) > 0 {
		t.Fatal(plan)
	}
}

func TestTwoNamesAreOneFile(t *testing.T) {
	f := newFixture(t, files{"d/a": "a", "l": link + "d/a", "ld": link + "d"})
	f.must(errors.Join(f.prepend("l", "x"), f.prepend("l", "x"), f.prepend("ld/a", "x"), f.prepend("ld/a", "x")))
	if got, want := Paths(f.Plan()), []string{f.path("d/a"), f.path("l"), f.path("ld/a")}; !slices.Equal(got, want) {
		t.Fatalf("Paths = %v, want %v", got, want)
	}
	f.must(f.commit())
	f.expect(files{"d": folder, "d/a": "xxa", "l": link + "d/a", "ld": link + "d"})
	f.refused(f.prepend("d/a", "y"), messages.LSPServerError, "which is the same file")
}

func TestRenameAndDeleteActOnTheLink(t *testing.T) {
	f := newFixture(t, files{"d/a": "a", "l": link + "d/a", "ld": link + "d", "dangling": link + "absent"})
	f.refused(f.Rename(t.Context(), f.path("l"), f.path("d/a"), true, false), messages.InvalidArgument, "would destroy it")
	f.must(errors.Join(f.rename("l", "m"), f.delete("ld"), f.delete("dangling"), f.create("ld/a")))
	f.must(f.commit())
	f.expect(files{"d": folder, "d/a": "a", "m": link + "d/a", "ld": folder, "ld/a": ""})
}

func TestWhatCannotBeRewrittenCanStillMove(t *testing.T) {
	big := strings.Repeat("x", maxBytes+1)
	f := newFixture(t, files{"d/latin": "a\n\xe9", "d/binary": "\x00", "d/big": big, "d/locked": "a", "junk": "\xe9"})
	f.must(os.Chmod(f.path("d/locked"), 0o444))
	f.refused(f.prepend("d/latin", "x"), messages.FSNotText, "d/latin is not valid UTF-8 at line 2")
	f.refused(f.prepend("d/binary", "x"), messages.FSNotText, "binary")
	f.refused(f.prepend("d/big", "x"), messages.FSTooLarge, "d/big")
	f.refused(f.prepend("d/locked", "x"), messages.FSIOError, "d/locked is read-only")
	f.refused(f.Create(t.Context(), f.path("d/locked"), true, false), messages.FSIOError, "read-only")
	f.refused(f.Rename(t.Context(), f.path("junk"), f.path("d/locked"), true, false), messages.FSIOError, "read-only")
	f.must(errors.Join(f.rename("d", "e"), f.delete("junk")))
	f.must(f.commit())
	f.expect(files{"e": folder, "e/latin": "a\n\xe9", "e/binary": "\x00", "e/big": big, "e/locked": "a"})
}

func TestImpossibleOperationsNameTheCause(t *testing.T) {
	f := newFixture(t, files{"a": "a", "d/b": "b", "l": link + "m"})
	f.must(syscall.Mkfifo(f.path("pipe"), 0o666))
	f.refused(f.prepend("absent", "x"), messages.FSNotFound, "absent")
	f.refused(f.prepend("d", "x"), messages.FSNotRegularFile, "d is a folder")
	f.refused(f.prepend("pipe", "x"), messages.FSNotRegularFile, "pipe")
	f.refused(f.create("a"), messages.LSPWriteConflict, "a already exists")
	f.refused(f.create("a/x"), messages.FSNotDirectory, "a is a file")
	f.refused(f.create("\xff"), messages.InvalidArgument, "not valid UTF-8")
	f.refused(f.rename("d", "d/e"), messages.InvalidArgument, "into itself")
	f.refused(f.Delete(t.Context(), f.path("d"), false, false), messages.LSPWriteConflict, "not empty")
	f.refused(f.Delete(t.Context(), "a", false, false), messages.InvalidArgument, "not an absolute path")
	f.must(f.rename("l", "m"))
	f.refused(f.prepend("m", "x"), messages.FSIOError, "loop")
}

func BenchmarkEditALineOf1MBIn100000Places(b *testing.B) {
	f := newFixture(b, files{"a": strings.Repeat("é=name(); ", 90_000) + strings.Repeat("x", 50_000)})
	var batch edits
	for i := range uint32(100_000) {
		batch = append(batch, at(0, i*9, 0, i*9+4, "other"))
	}
	for b.Loop() {
		f.Draft = NewDraft(f.src, f.workspace, maxBytes)
		f.must(f.edit("a", batch...))
	}
}
