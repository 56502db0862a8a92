//go:build linux

package test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/fakels"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func insertion(file, text string) string {
	return fmt.Sprintf(`{"textDocument": {"uri": "$ROOT/%s", "version": null}, "edits": [
		{"range": {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}}, "newText": %q}]}`, file, text)
}

func steps(steps ...string) string { return `{"documentChanges": [` + strings.Join(steps, ",") + `]}` }

func editOf(file, text string) string { return steps(insertion(file, text)) }

var renameInA = rig.Args{"file_path": "a.x", "line": 1, "character": 1, "new_name": "new"}

func (p project) wantOnly(want rig.Files) {
	p.Helper()
	if got := must(rig.Snapshot(p.dir)); !maps.Equal(got, want) {
		p.Errorf("the workspace holds %q, want %q", got, want)
	}
}

func TestFilesAreCreatedMovedAndDeletedTogether(t *testing.T) {
	before := rig.Files{"a.x": "a\n", "b.x": "b\n", "c.x": "c\n"}
	f := withFake(t, fakels.Script{Edit: steps(
		`{"kind": "create", "uri": "$ROOT/new/n.x"}`, insertion("new/n.x", "n\n"),
		`{"kind": "rename", "oldUri": "$ROOT/b.x", "newUri": "$ROOT/moved.x"}`, insertion("moved.x", "was "),
		`{"kind": "delete", "uri": "$ROOT/c.x"}`,
	)}, trusted, before)
	dry := maps.Clone(renameInA)
	dry["dry_run"] = true
	f.call("lsp_rename", dry, "+++ b/new/n.x", "+was b", "-c")
	f.wantOnly(before)
	f.call("lsp_rename", renameInA, "in 3 files")
	f.wantOnly(rig.Files{"a.x": "a\n", "moved.x": "was b\n", "new/n.x": "n\n"})
}

func TestOneBadStepStopsTheWholeEdit(t *testing.T) {
	outside := newProject(t, rig.Files{"secret.x": "s\n"})
	for name, c := range map[string]struct{ step, code string }{
		"outside":      {strings.Replace(insertion("secret.x", "!"), "$ROOT", "file://"+outside.dir, 1), "FS_SANDBOX_DENIED"},
		"through link": {insertion("link/secret.x", "!"), "FS_SANDBOX_DENIED"},
		"not UTF-8":    {insertion("latin.x", "!"), "FS_NOT_TEXT"},
		"missing":      {insertion("gone.x", "!"), "FS_NOT_FOUND"},
		"not a file":   {strings.Replace(insertion("x", "!"), "$ROOT", "untitled:", 1), "LSP_SERVER_ERROR"},
		"snippet":      {strings.Replace(insertion("a.x", "!"), "newText", "snippet", 1), "LSP_SERVER_ERROR"},
	} {
		t.Run(name, func(t *testing.T) {
			before := rig.Files{"a.x": "a\n", "latin.x": "caf\xe9\n"}
			f := withFake(t, fakels.Script{Edit: steps(insertion("a.x", "!"), c.step)}, trusted, before)
			f.check(os.Symlink(outside.dir, f.path("link")))
			f.fail("lsp_rename", renameInA, c.code)
			f.wantOnly(before)
			outside.wantOnly(rig.Files{"secret.x": "s\n"})
		})
	}
}

func TestAFileChangedWhileTheServerWorksIsAConflict(t *testing.T) {
	p := newProject(t, rig.Files{"a.x": "a\n", "b.x": "b\n"})
	a := p.connect(fakels.Script{Edit: steps(insertion("a.x", "!"), insertion("b.x", "!")), Meddle: p.path("b.x")}.Config(trusted))
	a.fail("lsp_rename", renameInA, "LSP_WRITE_CONFLICT", "b.x")
	p.wantOnly(rig.Files{"a.x": "a\n", "b.x": "b\nmeddled\n"})
}

func TestEachFormOfActionIsApplied(t *testing.T) {
	f := withFake(t, fakels.Script{Edit: editOf("a.x", "!")}, nil, broken)
	list := f.call("lsp_code_action", aboutA, "a.x 1:5-8: 4 actions", "1. inline [quickfix]", "unavailable")
	if strings.Contains(list, "editor only") {
		t.Errorf("an action that needs an editor is listed:\n%s", list)
	}
	for _, choice := range []any{1, "resolved", "command"} {
		f.call("lsp_code_action", rig.Args{"file_path": "a.x", "apply": choice}, "applied")
	}
	f.wantFile("a.x", "!!!one BAD\n")
	f.fail("lsp_code_action", rig.Args{"file_path": "a.x", "apply": "off"}, "LSP_UNSUPPORTED", "not here")
	f.fail("lsp_code_action", rig.Args{"file_path": "a.x", "apply": "no such"}, "INVALID_ARGUMENT", "1. inline")
}

func TestAListedActionSurvivesACrashButNotAChange(t *testing.T) {
	f := withFake(t, fakels.Script{Edit: editOf("b.x", "!")}, nil, rig.Files{"a.x": "BAD\n", "b.x": "b\n"})
	applyFirst := rig.Args{"file_path": "a.x", "apply": 1}
	for _, changed := range []string{"a.x", "b.x"} {
		f.call("lsp_code_action", aboutA)
		f.write(rig.Files{changed: "BAD changed\n"})
		f.fail("lsp_code_action", applyFirst, "LSP_WRITE_CONFLICT", changed)
	}
	f.call("lsp_code_action", aboutA)
	signal(f.process(""), syscall.SIGKILL)
	f.call("lsp_code_action", applyFirst, "applied")
	f.wantFile("b.x", "!BAD changed\n")
}

func TestReadOnlyModeWritesNothing(t *testing.T) {
	before := rig.Files{"a.x": "one\n\tBAD\n"}
	f := withFake(t, fakels.Script{Edit: editOf("a.x", "!")}, trusted, before, "--mode", "read-only")
	f.fail("lsp_format", aboutA, "FS_SANDBOX_DENIED")
	f.fail("lsp_rename", renameInA, "FS_SANDBOX_DENIED")
	f.fail("lsp_code_action", rig.Args{"file_path": "a.x", "apply": "command"}, "FS_SANDBOX_DENIED")
	f.call("lsp_format", rig.Args{"file_path": "a.x", "dry_run": true}, "+  BAD")
	f.wantOnly(before)
}

func TestBadInputGetsItsOwnErrorAndNothingIsWritten(t *testing.T) {
	before := rig.Files{
		"a.x": "one\n", "binary.x": "\x00\x01", "large.x": strings.Repeat("x", 2000), "latin.x": "\tcaf\xe9\n",
		"wide.x": "\xff\xfea\x00", "notes.unknown": "", "dir.x/b.x": "",
	}
	f := withFake(t, fakels.Script{}, rig.Args{"lsp.maxDocumentBytes": 1000}, before)
	f.check(syscall.Mkfifo(f.path("pipe.x"), 0o600))
	for _, c := range []struct {
		tool       string
		args       rig.Args
		code, part string
	}{
		{"lsp_diagnostics", rig.Args{"file_path": "gone.x"}, "FS_NOT_FOUND", "gone.x"},
		{"lsp_diagnostics", rig.Args{"file_path": "binary.x"}, "FS_NOT_TEXT", "binary.x"},
		{"lsp_diagnostics", rig.Args{"file_path": "wide.x"}, "FS_NOT_TEXT", "UTF-16"},
		{"lsp_diagnostics", rig.Args{"file_path": "large.x"}, "FS_TOO_LARGE", "maxDocumentBytes"},
		{"lsp_diagnostics", rig.Args{"file_path": "pipe.x"}, "FS_NOT_REGULAR_FILE", "pipe.x"},
		{"lsp_diagnostics", rig.Args{"file_path": "notes.unknown"}, "LSP_NO_SERVER", "lsp.servers"},
		{"lsp_diagnostics", rig.Args{"file_path": "a.x", "path": "a.x"}, "INVALID_ARGUMENT", `"path"`},
		{"lsp_format", rig.Args{"file_path": "dir.x"}, "FS_NOT_REGULAR_FILE", "folder"},
		{"lsp_format", rig.Args{"file_path": "latin.x"}, "FS_NOT_TEXT", "line 1"},
		{"lsp_format", rig.Args{"file_path": "a.x", "range": span(1, 3, 1, 1)}, "INVALID_ARGUMENT", "ends before"},
		{"lsp_rename", rig.Args{"file_path": "a.x", "line": 9, "character": 1, "new_name": "n"}, "INVALID_ARGUMENT", "line 9"},
		{"lsp_rename", rig.Args{"file_path": "a.x", "line": 1, "character": 40, "new_name": "n"}, "INVALID_ARGUMENT", "40"},
		{"lsp_rename", rig.Args{"file_path": "a.x", "line": 1, "character": 1, "new_name": " "}, "INVALID_ARGUMENT", "new_name"},
	} {
		f.fail(c.tool, c.args, c.code, c.part)
	}
	f.wantOnly(before)
}
