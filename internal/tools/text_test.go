package tools

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

type fataler interface {
	Fatalf(format string, args ...any)
}

// present runs the tool whose result answer is, and checks that answer stays as it was.
func present(t fataler, answer proto.Message, adjust func(*config.LSP)) *Result {
	c := config.Default()
	if adjust != nil {
		adjust(&c.LSP)
	}
	var chosen *tool
	for _, candidate := range New(c).tools {
		if strings.TrimSuffix(string(proto.MessageName(candidate.request)), "Request")+"Result" == string(proto.MessageName(answer)) {
			chosen = candidate
		}
	}
	var request proto.Message = &messages.DiagnosticsRequest{FilePath: "src"} // only this tool reads its request
	before := proto.Clone(answer)
	text, message := fit(chosen.present(request, answer, &c.LSP), c.LSP.MaxResultChars, nil)
	if !proto.Equal(before, answer) {
		t.Fatalf("the backend's result was changed")
	}
	return &Result{Text: text, Message: message}
}

func problem(severity string, line int32) *messages.Diagnostic {
	return &messages.Diagnostic{Severity: severity, Range: span(line, 1, line, 1), Message: "m"}
}

func confirmed(path string, diagnostics ...*messages.Diagnostic) *messages.FileDiagnostics {
	return &messages.FileDiagnostics{Path: path, Status: messages.StatusConfirmed, Servers: []string{"gopls"}, Diagnostics: diagnostics}
}

func doubted(path, status, reason string, diagnostics ...*messages.Diagnostic) *messages.FileDiagnostics {
	file := confirmed(path, diagnostics...)
	file.Status, file.Reason = status, reason
	return file
}

func verdicts(files ...*messages.FileDiagnostics) *messages.DiagnosticsResult {
	return &messages.DiagnosticsResult{Files: files}
}

func several[T any](n int, one func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = one(i)
	}
	return all
}

func symbols(n int) *messages.SymbolsResult {
	return &messages.SymbolsResult{Path: "a.go", Symbols: several(n, func(i int) *messages.Symbol {
		return &messages.Symbol{Name: fmt.Sprint("f", i), Kind: "function", Position: &messages.Position{Line: 1, Character: 1}}
	})}
}

const smallDiff = "--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-x\n+y"

func edited(dryRun bool, files ...*messages.FileEdit) *messages.EditResult {
	return &messages.EditResult{DryRun: dryRun, Files: files}
}

func modified() *messages.FileEdit {
	return &messages.FileEdit{Path: "a.go", Change: messages.ChangeModified, Diff: smallDiff + "\n", Edits: 1}
}

func TestResultsReadAsDocumented(t *testing.T) {
	place := &messages.Position{Line: 3, Character: 6}
	fix := &messages.CodeAction{Number: 1, Title: "Add import", Kind: "quickfix", Preferred: true, Files: 1}
	for _, test := range []struct {
		answer proto.Message
		want   string
	}{
		{verdicts(confirmed("a.go")), "a.go: no diagnostics (gopls)"},
		{verdicts(), "src: no source files to check"},
		{verdicts(&messages.FileDiagnostics{Path: "a.py", Status: "confirmed", Servers: []string{"pyright", "ruff"}, Diagnostics: []*messages.Diagnostic{
			{Severity: "error", Range: span(12, 5, 12, 9), Source: "compiler", Code: "E1", Message: "one\r\n  two\n"},
			{Severity: "warning", Range: span(1, 5, 2, 1), Message: "w"}, problem("warning", 3), problem("information", 4), problem("information", 5), problem("hint", 6),
		}}), `a.py: 1 error, 2 warnings, 2 information, 1 hint (pyright, ruff)
  error 12:5-9 [compiler] (E1): one
      two
  warning 1:5-2:1: w
  warning 3:1: m
  information 4:1: m
  information 5:1: m
  hint 6:1: m`},
		{verdicts(confirmed("a.go"), doubted("b.go", "not_checked", "build tags"), doubted("c.go", "unconfirmed", "no diagnostics came"),
			doubted("d.go", "unconfirmed", "indexing, 40%", problem("error", 1)), doubted("e.go", "", "")),
			`d.go: unconfirmed (indexing, 40%); known so far: 1 error (gopls)
  error 1:1: m
c.go: unconfirmed (no findings came); known so far: nothing (gopls)
e.go: unconfirmed; known so far: nothing (gopls)
b.go: not checked (build tags)
a.go: no diagnostics (gopls)`},
		{verdicts(append(several(13, func(i int) *messages.FileDiagnostics {
			if i < 6 {
				return confirmed(fmt.Sprint(i))
			}
			return doubted(fmt.Sprint(i), "not_checked", "no server")
		}), confirmed("z.go", problem("hint", 1)))...), `z.go: 1 hint (gopls)
  hint 1:1: m
7 files (6, 7, 8, 9, 10 and 2 more): not checked (no server)
6 files: no diagnostics (gopls)`},
		{verdicts(doubted("a\nb.go", "not_checked", "r")), "a\n    b.go: not checked (r)"},

		{&messages.FormatResult{Path: "a.go"}, "a.go: already formatted, no changes"},
		{&messages.FormatResult{Path: "a.go", Edit: edited(false, modified())}, "a.go: formatted (1 edit)\n" + smallDiff},
		{&messages.FormatResult{Path: "a.go", Edit: edited(true, modified())}, "a.go: would format (1 edit); dry run, nothing was written\n" + smallDiff},

		{&messages.RenameResult{Subject: &messages.Subject{Path: "a.go", Position: place}, Edit: edited(false)}, "a.go 3:6: nothing to rename at that position"},
		{&messages.RenameResult{Subject: &messages.Subject{Name: "x"}, NewName: "y", UnseenFiles: []string{"w.go"},
			Edit: edited(false, modified(), &messages.FileEdit{Path: "y.go", OldPath: "x.go", Change: "moved"}, &messages.FileEdit{Path: "z.go", Change: "created"})},
			"renamed to \"y\" in 3 files\ncheck by hand: \"x\" also appears in 1 file that the server cannot see: w.go\n" + smallDiff + "\nmoved x.go to y.go\ncreated z.go"},
		{&messages.RenameResult{NewName: "y", Edit: edited(true, modified())}, "would rename to \"y\" in 1 file; dry run, nothing was written\n" + smallDiff},

		{&messages.CodeActionResult{Path: "a.go", Range: span(1, 2, 1, 3)}, "a.go 1:2-3: no code actions available"},
		{&messages.CodeActionResult{Path: "a.go", Range: span(1, 2, 1, 2), Actions: []*messages.CodeAction{fix, {Number: 2, Title: "Extract", Unavailable: "no selection"}}},
			"a.go 1:2: 2 actions\n  1. Add import [quickfix] (preferred) — edits 1 file\n  2. Extract (unavailable: no selection)"},
		{&messages.CodeActionResult{Path: "a.go", Applied: fix, Edit: edited(false, modified())}, "a.go: applied \"Add import\" in 1 file\n" + smallDiff},
		{&messages.CodeActionResult{Path: "a.go", Applied: fix, Edit: edited(true)}, `a.go: would apply "Add import", which changes no file; dry run, nothing was written`},

		{symbols(0), "a.go: no symbols found"},
		{&messages.SymbolsResult{Path: "a.go", Symbols: []*messages.Symbol{{Name: "T", Kind: "struct", Position: place}, {Name: "x", Kind: "field", Position: place, Container: "T", Depth: 1}}},
			"a.go: 2 symbols\n  struct T 3:6\n    field x 3:6 (in T)"},
		{&messages.SymbolsResult{Query: "T", Gaps: []string{"pyright is missing"}, Symbols: []*messages.Symbol{{Name: "T", Kind: "struct", Path: "b/a.go", Position: place}}},
			"\"T\" in workspace: 1 symbol\n  struct T b/a.go:3:6\nnot searched: pyright is missing"},
	} {
		got := present(t, test.answer, nil)
		if got.Text != test.want {
			t.Errorf("got:\n%s\nwant:\n%s", got.Text, test.want)
		}
		if !proto.Equal(got.Message, test.answer) {
			t.Errorf("cut although within the limits: %v", got.Message)
		}
	}
}
