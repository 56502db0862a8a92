//go:build linux

package ide

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestOpenSpeaksEachDialect(t *testing.T) {
	inEachDialect(t, func(d *desk, dialect fakeide.Dialect) {
		d.write(rig.Files{"w/a.go": "{\n}\n{\n}\nend\n", "x": ""})
		ide, a := d.ide(dialect, "w"), d.agent("w")
		want := map[fakeide.Dialect][2]string{
			fakeide.VSCode:    {" startText:}\nend", " at line 4"},
			fakeide.JetBrains: {"", ", which cannot be sent to line 4"},
			fakeide.Neovim:    {" startLine:5", " at line 4"},
			fakeide.Emacs:     {" startLine:4", " at line 4"},
		}[dialect]
		d.equal(a.call("ide_open", `{"file_path":"a.go","line":4}`), "a.go: opened in "+string(dialect)+want[1])
		for arguments, code := range map[string]string{
			`{"file_path":"b.go"}`: "FS_NOT_FOUND", `{"file_path":"."}`: "FS_NOT_REGULAR_FILE", `{"file_path":" "}`: "INVALID_ARGUMENT",
			`{"file_path":"../x"}`: "outside the workspace", `{"file_path":"a.go","line":99}`: "INVALID_ARGUMENT", `{"file_path":"a.go","line":-1}`: "INVALID_ARGUMENT",
		} {
			d.expect(a.call("ide_open", arguments), code)
		}
		d.equal(ide.Calls("openFile"), "[map[filePath:/w/a.go"+want[0]+"]]")
	})
}

func TestOpenFallsBackOnJetBrainsOwnTool(t *testing.T) {
	d := newDesk(t)
	d.write(rig.Files{"w/a.go": ""})
	ide := d.start(fakeide.Options{Dialect: fakeide.JetBrains, Folders: []string{d.path("w")}, Without: []string{"openFile"}})
	d.equal(d.agent("w").call("ide_open", `{"file_path":"a.go"}`), "a.go: opened in IntelliJ IDEA")
	d.equal(ide.Calls("open_files"), "[map[file_paths:[/w/a.go]]]")
}

func accept(arguments fakeide.Object, _ <-chan struct{}) ([]string, error) {
	return []string{"FILE_SAVED", arguments["new_file_contents"].(string)}, nil
}

const oneToTwo = `{"file_path":"a.txt","old_text":"a\none","new_text":"a\ntwo"}`

func TestADiffIsWrittenOnlyAsTheUserAcceptsIt(t *testing.T) {
	inEachDialect(t, func(d *desk, dialect fakeide.Dialect) {
		const original = "\uFEFFa\r\none\r\n"
		ide, a := d.ide(dialect, "w"), d.agent("w")
		saving := func(text string) fakeide.Handler {
			return func(arguments fakeide.Object, gone <-chan struct{}) ([]string, error) {
				d.write(rig.Files{"w/a.txt": text})
				return accept(arguments, gone)
			}
		}
		for i, test := range []struct {
			user       fakeide.Handler
			text, file string
		}{
			{accept, "accepted the change in " + string(dialect) + ", and it was written\n--- a/a.txt", "\uFEFFa\r\ntwo\r\n"},
			{fakeide.Say("FILE_SAVED"), "accepted", "\uFEFFa\r\ntwo\r\n"},
			{fakeide.Say("FILE_SAVED", "a\nthree\n"), "with edits of their own, and it was written", "\uFEFFa\r\nthree\r\n"},
			{fakeide.Say("FILE_SAVED", "a\none\n"), "left the file as it was", original},
			{fakeide.Say("DIFF_REJECTED", "tab"), "rejected", original},
			{fakeide.Say("TAB_CLOSED"), "rejected", original},
			{fakeide.Say("what?"), "IDE_ERROR", original},
			{saving("theirs\n"), "LSP_WRITE_CONFLICT", "theirs\n"},
			{saving("a\r\ntwo\r\n"), "accepted", "a\r\ntwo\r\n"},
		} {
			d.write(rig.Files{"w/a.txt": original})
			ide.On("openDiff", test.user)
			d.expect(a.call("ide_diff", oneToTwo), test.text)
			d.equal(d.read("w/a.txt"), test.file)
			d.expect(ide.Calls("openDiff")[i]["tab_name"].(string), "✻", "a.txt", "⧉")
			d.equal(ide.Calls("close_tab")[i]["tab_name"], ide.Calls("openDiff")[i]["tab_name"])
		}
	})
}

func TestADiffMakesAFileAndHidesSecrets(t *testing.T) {
	d := newDesk(t)
	d.write(rig.Files{"w/.env": "KEY=hunter2\nMODE=a\n"})
	ide, a := d.ide(fakeide.Neovim, "w"), d.agent("w")
	ide.On("openDiff", accept)
	d.expect(a.call("ide_diff", `{"file_path":"new/b.txt","new_text":"b\n"}`), "created new/b.txt")
	d.equal(d.read("w/new/b.txt"), "b\n")
	ide.SetTabs(ide.Tab(d.path("w/.env"), true))
	d.expect(a.call("ide_diff", `{"file_path":".env","old_text":"MODE=a","new_text":"MODE=b"}`), "accepted", "!hunter2", "warning: Neovim has unsaved changes to .env")
	d.equal(d.read("w/.env"), "KEY=hunter2\nMODE=b\n")
}

func TestTheUserIsNotAskedAboutAHopelessDiff(t *testing.T) {
	d := newDesk(t)
	d.write(rig.Files{"w/sub/a.txt": "a\none\n", "w/top": "", "w/sub/dir/x": "", "w/sub/binary": "\x00", "w/sub/.git/config": "", "outside": ""})
	d.check(os.Symlink(d.path("outside"), d.path("w/sub/link")))
	ide, a := d.ide(fakeide.Neovim, "w"), d.agent("w/sub")
	for arguments, want := range map[string]string{
		`{"file_path":"a.txt","new_text":"a\none\n"}`:         "already has that text",
		`{"file_path":"a.txt","new_text":"","old_text":"x"}`:  "FS_EDIT_NOT_FOUND",
		`{"file_path":"a.txt","new_text":"","old_text":"\n"}`: "FS_AMBIGUOUS_EDIT",
		`{"file_path":"binary","new_text":"x"}`:               "FS_NOT_TEXT",
		`{"file_path":"dir","new_text":"x"}`:                  "FS_NOT_REGULAR_FILE",
		`{"file_path":".git/config","new_text":"x"}`:          "FS_SANDBOX_DENIED",
		`{"file_path":"../top","new_text":"x"}`:               "FS_SANDBOX_DENIED",
		`{"file_path":"link","new_text":"","old_text":"x"}`:   "FS_SANDBOX_DENIED",
	} {
		d.expect(a.call("ide_diff", arguments), want)
	}
	a.caller.Mode = messages.Mode_MODE_READ_ONLY
	d.expect(a.call("ide_diff", oneToTwo), "FS_SANDBOX_DENIED")
	d.equal(ide.Calls("openDiff"), "[]")
}

func TestADiffThatIsCutShortWritesNothing(t *testing.T) {
	d := newDesk(t)
	d.write(rig.Files{"w/a.txt": "a\none\n"})
	ide, a := d.ide(fakeide.VSCode, "w", "w/a.txt"), d.agent("w")
	ide.On("openDiff", fakeide.Hang)
	shown := func(ctx context.Context) <-chan string {
		before, result := len(ide.Calls("openDiff")), make(chan string, 1)
		go func() { result <- a.callIn(ctx, "ide_diff", oneToTwo) }()
		d.eventually("the diff", func() bool { return len(ide.Calls("openDiff")) > before })
		return result
	}

	ctx, cancel := context.WithCancel(t.Context())
	result := shown(ctx)
	d.expect(a.context(), "- /w/a.txt")
	cancel()
	d.equal(<-result, context.Canceled)
	d.equal(len(ide.Calls("close_tab")), 1)

	result = shown(t.Context())
	ide.Close()
	d.expect(<-result, "IDE_UNAVAILABLE: nothing was written")
	d.equal(d.read("w/a.txt"), "a\none\n")
}

func TestDiagnosticsCountAsWeDo(t *testing.T) {
	inEachDialect(t, func(d *desk, dialect fakeide.Dialect) {
		d.write(rig.Files{"w/a #é.go": "\né😀x\n", "w/clean.go": ""})
		ide, a := d.ide(dialect, "w"), d.agent("w")
		at := map[fakeide.Dialect][2]int{fakeide.VSCode: {1, 3}, fakeide.JetBrains: {1, 3}, fakeide.Neovim: {1, 6}, fakeide.Emacs: {2, 4}}[dialect]
		span := fmt.Sprintf(`"range":{"start":{"line":%d,"character":%d},"end":{"line":%[1]d,"character":%[3]d}}`, at[0], at[1], at[1]+1)
		ide.On("getDiagnostics", fakeide.Say(fmt.Sprintf(`[
			{"uri":%q,"diagnostics":[{"message":"odd","severity":"WEAK_WARNING","code":{"value":7},%[4]s},{"message":"bad","severity":"Error","source":"vet",%[4]s}]},
			{"uri":%[2]q,"diagnostics":[{"message":"KEY=hunter2","severity":"Information",%[4]s}]},
			{"uri":%[3]q,"diagnostics":[{"message":"theirs"}]}]`, ide.URI(d.path("w/a #é.go")), ide.URI(d.path("w/.env")), ide.URI(d.path("other/a.go")), span)))

		d.equal(a.call("ide_diagnostics", `{"file_path":"a #é.go"}`), "a #é.go: unconfirmed (as the IDE shows it now); known so far: 1 error, 1 warning ("+
			string(dialect)+")\n  error 2:4-5 [vet]: bad\n  warning 2:4-5 (7): odd")
		d.equal(ide.Calls("getDiagnostics"), "[map[uri:file:///w/a %23é.go]]")
		d.expect(a.call("ide_diagnostics", ""), "bad", ".env", "1 information", "withheld", "!hunter2", "!theirs")
		d.expect(a.call("ide_diagnostics", `{"file_path":"clean.go"}`), "clean.go: unconfirmed", "nothing", "!no diagnostics", "!bad")
		d.expect(a.call("ide_diagnostics", `{"file_path":"gone.go"}`), "FS_NOT_FOUND")
	})
}

func TestAnIDEsFailureIsNeverACleanFile(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.JetBrains, "w"), d.agent("w")
	ide.On("getDiagnostics", func(fakeide.Object, <-chan struct{}) ([]string, error) { return nil, errors.New("not open") })
	d.equal(a.call("ide_diagnostics", ""), "IDE_ERROR: getDiagnostics failed in IntelliJ IDEA: Tool failed: not open")
	ide.On("getDiagnostics", fakeide.Say("Timeout getting diagnostics"))
	d.expect(a.call("ide_diagnostics", ""), "IDE_ERROR")
	ide.On("getDiagnostics", fakeide.Hang)
	d.tune(func(c *config.IDE) { c.TimeoutMs = 50 })
	d.expect(a.call("ide_diagnostics", ""), "IDE_TIMEOUT")
}
