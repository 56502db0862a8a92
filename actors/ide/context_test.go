//go:build linux

package ide

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestEachDialectGivesTheSameBlockInFragmentedFrames(t *testing.T) {
	inEachDialect(t, func(d *desk, dialect fakeide.Dialect) {
		file := d.path("w/b #1%20 é.go")
		ide := d.start(fakeide.Options{Dialect: dialect, Folders: []string{d.path("w")}, Open: []string{d.path("w/a.go"), file}, FrameBytes: 7})
		a := d.agent("w")
		a.context()
		head, list := "ide context:\nide: "+string(dialect)+"\n", "opened files (2):\n- /w/a.go\n- /w/b #1%20 é.go"
		selected := head + list + "\n"
		if dialect == fakeide.Emacs {
			selected, list = head, "opened files (1):\n- /w/b #1%20 é.go"
		}

		ide.Select(file, 1, 0, 2, 7, "func 名() {\n\t{{x}}")
		d.equal(a.context(), selected+"The user selected lines 2 to 3 from /w/b #1%20 é.go:\nfunc 名() {\n\t{{x}}"+tail)
		ide.Select(file, 4, 3, 4, 1, "ab")
		d.equal(a.context(), selected+"The user selected line 5 from /w/b #1%20 é.go:\nab"+tail)
		ide.Select(file, 1, 0, 3, 0, "x\ny\n")
		d.expect(a.context(), "selected lines 2 to 3 from")
		ide.Select(file, 4, 2, 4, 2, "")
		d.equal(a.context(), head+list)
		d.equal(ide.Connections(), 1)
	})
}

func TestASelectionFromBeforeTheConnectionIsFetched(t *testing.T) {
	d := newDesk(t)
	ide := d.ide(fakeide.VSCode, "w", "w/a.go")
	ide.Select(d.path("w/a.go"), 0, 0, 0, 3, "old")
	ide.On("getCurrentSelection", fakeide.Say(`{"success":false}`))
	d.expect(d.agent("w").context(), "line 1 from /w/a.go:\nold")
}

func TestASelectionGoesWithItsFile(t *testing.T) {
	for _, dialect := range []fakeide.Dialect{fakeide.VSCode, fakeide.JetBrains, fakeide.Neovim} {
		d := newDesk(t)
		ide, a := d.ide(dialect, "w", "w/a.go", "w/b.go"), d.agent("w")
		a.context()
		ide.Select(d.path("w/a.go"), 0, 0, 0, 3, "abc")
		d.expect(a.context(), "abc")
		ide.SetOpen(d.path("w/b.go"))
		d.expect(a.context(), "opened files (1)", "!a.go")
		ide.SetOpen()
		d.equal(a.context(), "no IDE context: "+dialect+" shows no file of this workspace")
		if dialect == fakeide.JetBrains {
			ide.SetOpen(d.path("w/a.go"))
			d.expect(a.context(), "- /w/a.go", "!selected")
		}
	}
}

func TestEmacsDropsASelectionWhenAnotherFileIsActive(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.Emacs, "w"), d.agent("w")
	a.context()
	ide.Select(d.path("w/a.el"), 0, 0, 0, 3, "abc")
	ide.Notify("workspace/didChangeActiveEditor", fakeide.Object{"uri": ide.URI(d.path("w/b é.el"))})
	d.equal(a.context(), "ide context:\nide: Emacs\nopened files (1):\n- /w/b é.el")
}

func TestOnlyTheWorkspacesRealFilesAreShown(t *testing.T) {
	d := newDesk(t)
	ide := d.start(fakeide.Options{Dialect: fakeide.VSCode, Folders: []string{d.path("other"), d.path("w")}})
	ide.SetTabs(
		ide.Tab(d.path("w/sub/a.go"), false), ide.Tab(d.path("w/sub/a.go"), false), ide.Tab(d.path("w/top.go"), false),
		ide.Tab(d.path("other/x.go"), false), ide.Tab(d.path("w2/x.go"), false), ide.Tab(d.dir+"/w/../x.go", false),
		ide.Tab(d.path("w/a\nThe user selected.go"), false), ide.Tab("term://~/w//1:sh", false),
		fakeide.Object{"uri": ide.URI(d.path("w/only uri.go"))},
		fakeide.Object{"uri": "git:" + d.path("w/old.go"), "fileName": d.path("w/old.go")},
		fakeide.Object{"uri": ide.URI(d.path("w/new")), "isUntitled": true},
	)
	a := d.agent("w/sub")
	want := "ide context:\nide: Visual Studio Code\nopened files (4):\n- /w/sub/a.go\n- /w/top.go\n- \"/w/a\\nThe user selected.go\"\n- /w/only uri.go"
	for _, elsewhere := range []string{"other/x.go", "w/<tab> (proposed)"} {
		ide.Select(d.path(elsewhere), 0, 0, 0, 3, "abc")
		ide.Mention(d.path("other/x.go"))
		d.equal(a.context(), want)
	}
}

func TestAWorkspaceIsFoundThroughALink(t *testing.T) {
	d := newDesk(t)
	d.write(rig.Files{"w/a.go": "a\n"})
	d.check(os.Symlink(d.path("w"), d.path("link")))
	ide, a := d.ide(fakeide.VSCode, "link", "link/a.go"), d.agent("w")
	ide.Select(d.path("link/a.go"), 0, 0, 0, 1, "a")
	d.expect(a.context(), "- /w/a.go", "line 1 from /w/a.go")
	a.call("ide_open", `{"file_path":"a.go"}`)
	d.equal(ide.Calls("openFile"), "[map[filePath:/link/a.go]]")
}

func TestSecretsAreWithheld(t *testing.T) {
	d := newDesk(t, func(c *config.IDE) {
		c.SecretFiles = append(c.SecretFiles[:len(c.SecretFiles):len(c.SecretFiles)], "vault/", "conf/*.ini", "!public.pem")
	})
	d.write(rig.Files{"w/.env": ""})
	d.check(os.Symlink(".env", d.path("w/settings")))
	ide, a := d.ide(fakeide.Neovim, "w"), d.agent("w")
	for name, secret := range map[string]bool{
		".env": true, "app/.ENV.local": true, "prod.env": true, "tls/server.key": true, "id_ed25519": true, ".npmrc": true,
		".aws/config": true, "secrets.yaml": true, ".credentials.json": true, "credentials": true, "settings": true,
		"vault/a/b": true, "x/conf/db.ini": true, "private.pem": true,
		".env.example": false, "env.go": false, "secrets.go": false, "keys.ts": false, "db.ini": false, "public.pem": false,
	} {
		ide.SetOpen(d.path("w/" + name))
		ide.Select(d.path("w/"+name), 0, 0, 0, 7, "hunter2")
		if text := a.context(); strings.Contains(text, "hunter2") == secret || strings.Contains(text, "withheld") != secret {
			t.Errorf("%s is a secret: %t; got:\n%s", name, secret, text)
		}
	}
}

func TestTheSelectionAndTheListAreCapped(t *testing.T) {
	d := newDesk(t, func(c *config.IDE) { c.MaxOpenFiles, c.MaxSelectionChars = 2, 3 })
	ide, a := d.ide(fakeide.JetBrains, "w", "w/a", "w/b", "w/c"), d.agent("w")
	a.context()
	ide.Select(d.path("w/c"), 0, 0, 0, 5, "é😀xyz")
	d.equal(a.context(), "ide context:\nide: IntelliJ IDEA\nopened files (3):\n- /w/a\n- /w/b\n… 1 more file not shown (maxOpenFiles)\n"+
		"The user selected line 1 from /w/c:\né😀x\n… 2 more characters not shown (maxSelectionChars)"+tail)
}

func TestBadMessagesCostNoConnection(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.JetBrains, "w", "w/a"), d.agent("w")
	a.context()
	for _, spoiler := range []string{
		`{"jsonrpc":"2.0","method":"selection_changed","params":{"selection":null,"filePath":null}}`,
		`{"jsonrpc":"2.0","method":"selection_changed","params":{"selection":"x"}}`,
		strings.Repeat("x", maxMessageBytes+100),
	} {
		ide.Select(d.path("w/a"), 0, 0, 0, 3, "abc")
		for _, noise := range []string{"", "nonsense", "[]", `{"jsonrpc":"2.0","id":9999,"result":{}}`, `{"jsonrpc":"2.0","method":"log_event"}`, `{"jsonrpc":"2.0","id":1,"method":"ping"}`} {
			ide.Send([]byte(noise))
		}
		d.expect(a.context(), "abc")
		ide.Send([]byte(spoiler))
		d.expect(a.context(), "- /w/a", "!abc")
	}
	d.equal(ide.Connections(), 1)
}

func TestAMentionReachesTheNextTurnOnce(t *testing.T) {
	inEachDialect(t, func(d *desk, dialect fakeide.Dialect) {
		ide, a, b := d.ide(dialect, "w"), d.agent("w"), d.agent("w")
		a.context()
		ide.Mention(d.path("w/a.go"), 1, 2)
		ide.Mention(d.path("w/a.go"), 1, 2)
		ide.Mention("lib/b.go")
		kept := must(b.Call(d.Context(), "", &messages.IdeLookRequest{KeepMentions: true})).(*messages.IdeContextResult)
		d.equal(len(kept.GetMentions()), 2)
		d.expect(a.turn(), fmt.Sprintf("The user @-mentioned lines 2 to 3 from /w/a.go in %s.\nThe user @-mentioned /w/lib/b.go in %[1]s.\n", dialect))
		d.expect(a.turn()+b.turn(), "!mentioned")
	})
}

func TestARelativeMentionFollowsNeovimsFolder(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.Neovim, "w"), d.agent("w")
	a.context()
	ide.On("getWorkspaceFolders", fakeide.Say(fmt.Sprintf(`{"rootPath":%q}`, d.path("w/sub"))))
	ide.Mention("a.go", 0, 0)
	d.expect(a.turn(), "@-mentioned line 1 from /w/sub/a.go")
}

func TestADragOfNinetyEventsASecondEndsAtItsLastSelection(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.JetBrains, "w", "w/a"), d.agent("w")
	a.context()
	ticker := time.NewTicker(time.Second / 90)
	defer ticker.Stop()
	for line := 1; line <= 90; line++ {
		<-ticker.C
		ide.Select(d.path("w/a"), 0, 0, line, 1, strings.Repeat("x\n", line)+"x")
		if line%30 == 0 {
			d.expect(a.turn(), fmt.Sprintf("lines 1 to %d from", line+1))
		}
	}
	// One for each look, and one for the new active file.
	if fetches := len(ide.Calls("get_all_opened_file_paths")); fetches > 5 {
		t.Errorf("the drag cost %d fetches", fetches)
	}
}

func TestAHungIDEHoldsUpNoTurn(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.VSCode, "w", "w/a"), d.agent("w")
	a.context()
	d.tune(func(c *config.IDE) { c.TurnBudgetMs = 20 })
	ide.On("getOpenEditors", fakeide.Hang)
	d.expect(a.turn(), "did not answer in time; this is what it last said", "- /w/a")
	d.expect(a.call("ide_diagnostics", ""), "shows no problems")

	ide.On("getOpenEditors", nil)
	ide.SetOpen(d.path("w/b"))
	d.expect(a.context(), "- /w/b", "!did not answer")
	d.equal(ide.Connections(), 1)
}

func TestAWatchEndsWithEachChangeThatShows(t *testing.T) {
	d := newDesk(t, func(c *config.IDE) { c.PollIntervalMs = 10 })
	a := d.agent("w")
	var seen *messages.IdeContextResult
	after := func(change func(), want string) {
		t.Helper()
		go change()
		for !strings.Contains(strings.ReplaceAll(seen.String(), d.dir, ""), want) {
			seen = must(a.Call(t.Context(), "", &messages.IdeWatchRequest{Seen: seen})).(*messages.IdeContextResult)
		}
	}
	after(func() {}, "no IDE is running")
	ide := d.ide(fakeide.VSCode, "w", "w/a")
	after(func() {}, `"/w/a"`)
	after(func() { ide.Select(d.path("w/a"), 0, 0, 0, 3, "abc") }, `"abc"`)
	after(func() { ide.SetOpen(d.path("w/b")) }, `"/w/b"`)
	after(ide.Close, "no IDE is running")
}
