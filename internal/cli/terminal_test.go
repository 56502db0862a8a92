package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

func TestExcerptsUnderlineTheRange(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, test := range []struct {
		text  string
		where *messages.Diagnostic
		want  string
	}{
		{"\uFEFF\tx = 日本 + y\r\n", problem("error", 1, 6, 1, 8), `
     1 |     x = 日本 + y
       |         ^^^^`},
		{"\n😀e\u0301 bad", problem("error", 2, 6, 2, 9), "\n     2 | 😀e\u0301 bad\n       |     ^^^"},
		{"f(a,\n b)", problem("error", 1, 2, 2, 4), `
     1 | f(a,
       |  ^^^`},
		{"f(", problem("error", 1, 3, 1, 3), `
     1 | f(
       |   ^`},
		{"\x1b[2J x", problem("error", 1, 6, 1, 7), `
     1 | \u001b[2J x
       |           ^`},
		{strings.Repeat("a", 100000) + "BAD" + strings.Repeat("z", 100000), problem("error", 1, 100001, 1, 100004), `
     1 | …aaaaaaaaaaaaaaaaaaaaaaaaaaaaBADzzzzzzz…
       |                              ^^^`},
		{"short now", problem("error", 9, 1, 9, 2), ""},
		{"\x00binary", problem("error", 1, 1, 1, 2), ""},
	} {
		writeFile(t, "a", test.text)
		got := (&rig{terminal: true, answers: answers{"a": {verdict("a", "confirmed", test.where)}}}).run(t, "check", "a")
		if _, excerpt, _ := strings.Cut(got.stdout, ": m"); excerpt != test.want+"\n" {
			t.Errorf("got:%s\nwant:%s", excerpt, test.want)
		}
	}
}

func TestControlCharactersNeverReachATerminal(t *testing.T) {
	const hostile = "x\x1b]0;t\a\u009b\r\u202e\x7f\xffx"
	d := problem("error", 1, 1, 1, 1)
	d.Message, d.Source, d.Code = hostile, hostile, hostile
	r := &rig{terminal: true, answers: answers{"a": {verdict(hostile, "confirmed", d)}}}
	for _, args := range [][]string{
		{"check", "a", hostile}, {"check", "a", "--format=json"}, {"check", "a", "--format=sarif"}, {"check", "--" + hostile, "a"},
		{"call", "lsp_diagnostics", `{"file_path":"a"}`}, {"call", "lsp_diagnostics", `{"file_path":"a"}`, "--json"},
	} {
		got := r.run(t, args...)
		all := got.stdout + got.stderr
		if strings.ContainsAny(all, "\x1b\a\u009b\r\u202e\x7f") || strings.Contains(all, "\xff") || !strings.Contains(all, `\u001b`) {
			t.Errorf("%q printed %q", args, all)
		}
		if strings.HasPrefix(args[len(args)-1], "--") && !json.Valid([]byte(got.stdout)) {
			t.Errorf("%q is not JSON: %s", args, got.stdout)
		}
	}
}

func TestColourMarksTheVerdict(t *testing.T) {
	got := (&rig{terminal: true, colour: true, answers: sampleAnswers()}).run(t, "check", "ok", "bad")
	if !strings.Contains(got.stdout, "\x1b[31m1 error\x1b[0m") || !strings.Contains(got.stdout, "\x1b[32mno diagnostics\x1b[0m") {
		t.Errorf("got %q", got.stdout)
	}
}

func TestProgressLineWaitsFitsYieldsToLogsAndErasesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen bytes.Buffer
		s := &stream{out: &screen, terminal: true, ansi: true, width: func() int { return 24 }}
		_, done := s.showProgress(t.Context(), "quick")
		time.Sleep(progressDelay / 2)
		done()

		ctx, done := s.showProgress(t.Context(), "checking")
		time.Sleep(progressDelay + progressInterval/2)
		fmt.Fprintln(s, "a log")
		supervisor.ReportProgress(ctx, &messages.Progress{Message: "s:\n\a日本語日本語"})
		time.Sleep(progressInterval)
		done()
		if want := eraseLine + "| 0s checking" + eraseLine + "a log\n" + eraseLine + `/ 0s s: \u0007日本語日` + eraseLine; screen.String() != want {
			t.Errorf("got %q, want %q", &screen, want)
		}
	})
}
