package cli

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func sampleAnswers() answers {
	ok, bad := verdict("ok", "confirmed"), verdict("bad", "confirmed", problem("error", 1, 2, 1, 3))
	slow, skipped := verdict("slow", "unconfirmed"), verdict("skipped", "not_checked")
	return answers{
		"ok": {ok}, "bad": {bad}, "slow": {slow}, "skipped": {skipped},
		"warned":  {verdict("warned", "confirmed", problem("warning", 1, 1, 1, 1))},
		".":       {ok, skipped},
		"warming": {ok, slow},
		"settled": {verdict("slow", "confirmed")},
		"foreign": {skipped, verdict("other", "not_checked")},
		"empty":   nil,
	}
}

func TestCheckExitStatus(t *testing.T) {
	for paths, want := range map[string]int{
		"": 0, "ok": 0, "warned": 0, "empty": 0, "slow settled": 0,
		"bad": 1, "missing slow bad": 1,
		"slow": 2, "skipped": 2, "ok skipped": 2, "warming": 2, "foreign": 2, "ok missing": 2,
	} {
		for _, format := range []string{"text", "json", "sarif"} {
			if got := (&rig{answers: sampleAnswers()}).run(t, strings.Fields("check --format "+format+" "+paths)...); got.status != want {
				t.Errorf("%s of %q: got %+v, want status %d", format, paths, got, want)
			}
		}
	}
}

func TestCheckShowsEachFileOnceAndEveryFailure(t *testing.T) {
	r := &rig{answers: sampleAnswers()}
	got := r.run(t, "check", "missing", "ok", "./ok", "warming", "bad", "empty")
	want := outcome{1, `bad: 1 error (s)
  error 1:2-3: m
slow: unconfirmed (why); known so far: nothing (s)
ok: no diagnostics (s)
empty: no source files to check
`, "missing: FS_NOT_FOUND: no such file\n"}
	if got != want || len(r.asked) != 5 {
		t.Errorf("got %+v after asking %q, want %+v", got, r.asked, want)
	}
	got = r.run(t, "check", "--format=json", "missing")
	if want := `{"path":"missing","status":"not_checked","reason":"FS_NOT_FOUND: no such file"`; !strings.Contains(got.stdout, want) {
		t.Errorf("got %s, want %s in it", got.stdout, want)
	}
}

func TestCheckLooksHereBeforeTheWorkspace(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	writeFile(t, "near", "")
	for args, want := range map[string]string{
		"near --workspace w": filepath.Join(here, "near"),
		"far --workspace w":  "far",
		"far":                filepath.Join(here, "far"),
		"--workspace w":      ".",
	} {
		r := &rig{}
		if r.run(t, strings.Fields("check "+args)...); !slices.Equal(r.asked, []string{want}) {
			t.Errorf("%q asked for %q, want %q", args, r.asked, want)
		}
	}
}

func TestSARIFHasResultsAndNamesWhatIsUnconfirmed(t *testing.T) {
	coded := problem("hint", 1, 2, 3, 4)
	coded.Source, coded.Code, coded.Message = "vet", "E1", "T{0}"
	r := &rig{answers: answers{".": {verdict("a b/é#.go", "confirmed", coded, problem("error", 1, 1, 1, 1)), verdict("c:d.go", "unconfirmed")}}}
	log := r.run(t, "check", "--format=sarif").stdout
	if !json.Valid([]byte(log)) {
		t.Fatal(log)
	}
	for _, want := range []string{
		`"version":"2.1.0"`, `"columnKind":"utf16CodeUnits"`, `"executionSuccessful":false`, `"rules":[{"id":"vet/E1"},{"id":"s"}]`,
		`{"level":"note","locations":[{"physicalLocation":{"artifactLocation":{"uri":"a%20b/%C3%A9%23.go","uriBaseId":"WORKSPACE"},` +
			`"region":{"endColumn":4,"endLine":3,"startColumn":2,"startLine":1}}}],"message":{"text":"T{{0}}"},"ruleId":"vet/E1"}`,
		`"toolExecutionNotifications":[{"level":"warning","locations":[{"physicalLocation":{"artifactLocation":{"uri":"./c:d.go",`,
		`"text":"unconfirmed: why"`,
	} {
		if !strings.Contains(log, want) {
			t.Errorf("no %s in %s", want, log)
		}
	}
	if log := (&rig{answers: sampleAnswers()}).run(t, "check", "--format=sarif", "ok").stdout; !strings.Contains(log, `"results":[]`) {
		t.Errorf("a clean run must have an empty list of results: %s", log)
	}
}
