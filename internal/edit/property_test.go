//go:build unix

package edit

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
)

func drawRunes(t *rapid.T, label string, atMost int) []rune {
	return rapid.SliceOfN(rapid.SampledFrom([]rune("ab é漢😀\n\n")), 0, atMost).Draw(t, label)
}

// column returns the 0-based line and column that follow prefix.
func column(prefix []rune, encoding position.Encoding) (line, column uint32) {
	lines := strings.Split(string(prefix), "\n")
	last := lines[len(lines)-1]
	widths := map[position.Encoding]int{
		position.UTF8: len(last), position.UTF16: len(utf16.Encode([]rune(last))), position.UTF32: len([]rune(last)),
	}
	return uint32(len(lines) - 1), uint32(widths[encoding])
}

// drawBatch returns edits to text in any order, and what they make of it.
func drawBatch(t *rapid.T, text []rune, encoding position.Encoding) (edits, []rune) {
	cuts := rapid.SliceOfNDistinct(rapid.IntRange(0, len(text)), 1, 6, rapid.ID).Draw(t, "cuts")
	slices.Sort(cuts)
	var batch edits
	after, limit := slices.Clone(text), len(text)
	for _, start := range slices.Backward(cuts) {
		end, inserted := rapid.IntRange(start, limit).Draw(t, "end"), drawRunes(t, "inserted", 4)
		startLine, startColumn := column(text[:start], encoding)
		endLine, endColumn := column(text[:end], encoding)
		sent := strings.ReplaceAll(string(inserted), "\n", rapid.SampledFrom([]string{lf, crlf}).Draw(t, "sent"))
		batch = append(batch, at(startLine, startColumn, endLine, endColumn, sent))
		if start < end && rapid.Bool().Draw(t, "duplicate") {
			batch = append(batch, batch[len(batch)-1])
		}
		after, limit = slices.Replace(after, start, end, inserted...), start
	}
	return rapid.Permutation(batch).Draw(t, "order"), after
}

func TestBatchesAgreeWithAModelHoweverTheFileWasSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bom := rapid.SampledFrom([]string{"", textfile.BOM}).Draw(t, "bom")
		eol := rapid.SampledFrom([]string{lf, crlf}).Draw(t, "eol")
		encoding := position.Encoding(rapid.IntRange(0, 2).Draw(t, "encoding"))
		saved := func(text string) string { return bom + strings.ReplaceAll(text, "\n", eol) }
		text := slices.Concat(drawRunes(t, "head", 15), []rune("\n"), drawRunes(t, "tail", 15))
		finalNewline := text[len(text)-1] == '\n'
		f := newFixture(t, files{"a": saved(string(text))})
		for range rapid.IntRange(1, 3).Draw(t, "batches") {
			var batch edits
			batch, text = drawBatch(t, text, encoding)
			f.must(f.Edit(t.Context(), f.path("a"), batch, position.Dialect{Encoding: encoding}))
		}
		want := string(text)
		if !finalNewline {
			want = strings.TrimRight(want, "\n")
		} else if want != "" && !strings.HasSuffix(want, "\n") {
			want += "\n"
		}
		f.must(f.commit())
		f.expect(files{"a": saved(want)})
	})
}

// The methods below are a naive file system. Each returns false to refuse.

func (m files) below(name string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(m)), func(other string) bool { return !strings.HasPrefix(other, name+"/") })
}

func (m files) has(name string) bool { _, ok := m[name]; return ok }

func (m files) put(name, content string) bool {
	parent := path.Dir(name)
	if parent != "." && m[parent] != folder && (m.has(parent) || !m.put(parent, folder)) {
		return false
	}
	m[name] = content
	return true
}

func (m files) create(name string, overwrite, ignore bool) bool {
	if m.has(name) && !overwrite {
		return ignore
	}
	return m[name] != folder && m.put(name, "")
}

func (m files) delete(name string, recursive, ignore bool) bool {
	if !m.has(name) {
		return ignore
	}
	if !recursive && len(m.below(name)) > 0 {
		return false
	}
	for _, gone := range append(m.below(name), name) {
		delete(m, gone)
	}
	return true
}

func (m files) rename(from, to string, overwrite, ignore bool) bool {
	switch {
	case !m.has(from) || from == to:
		return m.has(from)
	case m.has(to) && !overwrite:
		return ignore
	case strings.HasPrefix(to, from+"/") || len(m.below(to)) > 0 || !m.put(to, m[from]):
		return false
	}
	for _, name := range m.below(from) {
		m[to+strings.TrimPrefix(name, from)] = m[name]
	}
	return m.delete(from, true, false)
}

func drawName(t *rapid.T, known files) string {
	if len(known) > 0 && rapid.Bool().Draw(t, "known") {
		return rapid.SampledFrom(slices.Sorted(maps.Keys(known))).Draw(t, "name")
	}
	return path.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a b", "é"}), 1, 3).Draw(t, "name")...)
}

func TestFileOperationsAgreeWithAModelOrAreUndone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := files{}
		for range 6 {
			if name := drawName(t, nil); !before.has(name) {
				before.put(name, rapid.SampledFrom([]string{"", "same", name, folder}).Draw(t, "content"))
			}
		}
		f, after := newFixture(t, before), maps.Clone(before)
		for range rapid.IntRange(1, 12).Draw(t, "operations") {
			name, force, ignore := drawName(t, after), rapid.Bool().Draw(t, "force"), rapid.Bool().Draw(t, "ignore")
			var ok bool
			var err error
			switch rapid.SampledFrom([]string{"rename", "rename", "edit", "create", "delete"}).Draw(t, "operation") {
			case "rename":
				to := drawName(t, after)
				ok, err = after.rename(name, to, force, ignore), f.Rename(t.Context(), f.path(name), f.path(to), force, ignore)
			case "edit":
				ok, err = after.has(name) && after[name] != folder && after.put(name, "x"+after[name]), f.prepend(name, "x")
			case "create":
				ok, err = after.create(name, force, ignore), f.Create(t.Context(), f.path(name), force, ignore)
			case "delete":
				ok, err = after.delete(name, force, ignore), f.Delete(t.Context(), f.path(name), force, ignore)
			}
			if ok != (err == nil) {
				t.Fatalf("the model says %v, and the draft %v", ok, err)
			}
		}
		// The first commit fails at its last moment, with everything to undo.
		f.journal.beforeStep = failOnce("enter " + string(phaseTidy))
		if err := f.commit(); err != nil {
			f.expect(before)
			f.must(f.commit())
		}
		f.expect(after)
	})
}

var errInjected = errors.New("no space left on device")

func failOnce(name string) func(string) error {
	failed := false
	return func(step string) error {
		if failed || step != name {
			return nil
		}
		failed = true
		return errInjected
	}
}
