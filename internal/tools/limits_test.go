package tools

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later, and overrides it
	m.Run()
}

func wantText(t *testing.T, got *Result, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got.Text, part) {
			t.Errorf("no %q in:\n%s", part, got.Text)
		}
	}
}

func TestMaxDiagnosticsKeepsTheMostSevereAcrossFiles(t *testing.T) {
	got := present(t, verdicts(
		confirmed("a.go", problem("warning", 1), problem("hint", 2)),
		confirmed("b.go", problem("hint", 3)),
		confirmed("c.go", problem("error", 4)),
	), func(l *config.LSP) { l.MaxDiagnostics = 2 })
	want := `a.go: 1 warning, 1 hint (gopls)
  warning 1:1: m
  … 1 more diagnostic not shown (maxDiagnostics)
b.go: 1 hint (gopls)
  … 1 more diagnostic not shown (maxDiagnostics)
c.go: 1 error (gopls)
  error 4:1: m`
	if got.Text != want {
		t.Errorf("got:\n%s\nwant:\n%s", got.Text, want)
	}
	if b := got.Message.(*messages.DiagnosticsResult).GetFiles()[1]; len(b.GetDiagnostics()) != 0 || b.GetOmitted() != 1 {
		t.Errorf("b.go = %v", b)
	}
}

func TestFilesThatDoNotFitAreSummedUp(t *testing.T) {
	files := several(100, func(i int) *messages.FileDiagnostics { return confirmed(fmt.Sprint(i, ".go"), problem("error", 1)) })
	got := present(t, verdicts(append(files, doubted("z.go", "unconfirmed", "r"))...), func(l *config.LSP) { l.MaxResultChars = 200 })
	wantText(t, got, "1.go: 1 error", "… 99 more files not shown (maxResultChars): 98 errors, 1 unconfirmed")
}

func TestAnEndlessMessageLeavesRoomForTheNext(t *testing.T) {
	long := problem("error", 1)
	long.Message = strings.Repeat("é", 50000)
	got := present(t, verdicts(confirmed("a.go", long, problem("error", 2))), nil)
	wantText(t, got, "… (46000 more characters)\n  error 2:1")
	wantText(t, got, got.Message.(*messages.DiagnosticsResult).GetFiles()[0].GetDiagnostics()[0].GetMessage())
}

func TestListsSayWhatWasCut(t *testing.T) {
	got := present(t, symbols(130), nil)
	wantText(t, got, "a.go: 130 symbols", "f99 1:1\n  … 30 more symbols not shown (maxSymbols)")
	if result := got.Message.(*messages.SymbolsResult); len(result.GetSymbols()) != 100 || result.GetOmitted() != 30 {
		t.Errorf("%d symbols, %d omitted", len(result.GetSymbols()), result.GetOmitted())
	}
	wantText(t, present(t, symbols(130), func(l *config.LSP) { l.MaxResultChars = 130 }), "f1 1:1\n  … 128 more symbols not shown (maxResultChars)")

	actions := several(51, func(i int) *messages.CodeAction { return &messages.CodeAction{Number: int32(i + 1), Title: "t"} })
	got = present(t, &messages.CodeActionResult{Actions: actions}, nil)
	wantText(t, got, "51 actions", "50. t\n  … 1 more action not shown (maxCodeActions)")
	if result := got.Message.(*messages.CodeActionResult); len(result.GetActions()) != 50 || result.GetOmitted() != 1 {
		t.Errorf("%d actions, %d omitted", len(result.GetActions()), result.GetOmitted())
	}
}

func TestOnlyADryRunsDiffStaysWhole(t *testing.T) {
	file := modified()
	file.Diff += strings.Repeat("+z\n", 95)
	format := func(dryRun bool, maxChars int) (*Result, string) {
		got := present(t, &messages.FormatResult{Edit: edited(dryRun, file)}, func(l *config.LSP) { l.MaxResultChars = maxChars })
		return got, got.Message.(*messages.FormatResult).GetEdit().GetFiles()[0].GetDiff()
	}
	got, diff := format(false, 16000)
	wantText(t, got, "+z\n… 40 more diff lines not shown (maxDiffLines)")
	if !strings.HasSuffix(got.Text+"\n", diff) || strings.Count(diff, "\n") != 61 {
		t.Errorf("the structured diff differs from the text:\n%s", diff)
	}
	got, _ = format(true, 16000)
	wantText(t, got, strings.TrimSpace(file.GetDiff()))
	got, diff = format(true, 200)
	wantText(t, got, "more diff lines not shown (maxResultChars)")
	if diff != file.GetDiff() {
		t.Errorf("a dry run's structured diff was cut:\n%s", diff)
	}
}

func TestNamesOfChangedFilesOutrankTheirDiffs(t *testing.T) {
	last := modified()
	last.Path = "last.go"
	answer := &messages.RenameResult{Edit: edited(false, append(several(9, func(int) *messages.FileEdit {
		file := modified()
		file.Diff += strings.Repeat("+z\n", 50)
		return file
	}), last)...)}
	wantText(t, present(t, answer, func(l *config.LSP) { l.MaxResultChars = 900 }), smallDiff, "modified last.go")
	got := present(t, answer, func(l *config.LSP) { l.MaxResultChars = 200 })
	wantText(t, got, "in 10 files", "8 more files not shown")
	if files := got.Message.(*messages.RenameResult).GetEdit().GetFiles(); len(files) != 10 {
		t.Errorf("the structured result names %d files", len(files))
	}
}

func TestCutDiagnosticsFitAddUpAndNeverReadAsClean(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total, anyClean := map[string]int{}, false
		files := several(rapid.IntRange(0, 40).Draw(t, "files"), func(i int) *messages.FileDiagnostics {
			status := rapid.SampledFrom([]string{"confirmed", "unconfirmed", "not_checked"}).Draw(t, "status")
			file := doubted(fmt.Sprint("日", i), status, "", several(max(0, rapid.IntRange(-9, 9).Draw(t, "count")), func(int) *messages.Diagnostic {
				return problem(rapid.SampledFrom(messages.Severities[:]).Draw(t, "severity"), 1)
			})...)
			total[file.GetPath()] = len(file.GetDiagnostics())
			anyClean = anyClean || status == "confirmed" && len(file.GetDiagnostics()) == 0
			return file
		})
		maxChars, maxDiagnostics := rapid.IntRange(30, 3000).Draw(t, "maxChars"), rapid.IntRange(1, 60).Draw(t, "maxDiagnostics")
		got := present(t, verdicts(files...), func(l *config.LSP) { l.MaxResultChars, l.MaxDiagnostics = maxChars, maxDiagnostics })
		result, shown := got.Message.(*messages.DiagnosticsResult), 0
		for _, file := range result.GetFiles() {
			shown += len(file.GetDiagnostics())
			if len(file.GetDiagnostics())+int(file.GetOmitted()) != total[file.GetPath()] {
				t.Fatalf("does not add up to %d: %v", total[file.GetPath()], file)
			}
			if total[file.GetPath()] > 0 && strings.Contains(got.Text, file.GetPath()+": no diagnostics") {
				t.Fatalf("%s reads as clean:\n%s", file.GetPath(), got.Text)
			}
		}
		switch {
		case utf8.RuneCountInString(got.Text) > maxChars, !utf8.ValidString(got.Text):
			t.Fatalf("too long or broken:\n%s", got.Text)
		case shown > maxDiagnostics, shown != strings.Count(got.Text, " 1:1: m"):
			t.Fatalf("%d diagnostics in the structured result, but:\n%s", shown, got.Text)
		case len(result.GetFiles())+int(result.GetOmittedFiles()) != len(files):
			t.Fatalf("files do not add up to %d: %v", len(files), result)
		case !anyClean && strings.Contains(got.Text, "no diagnostics"):
			t.Fatalf("no file is clean:\n%s", got.Text)
		}
	})
}
