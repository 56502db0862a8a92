//go:build linux

package ide

import (
	"strings"
	"testing"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/treeview"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
)

func (d *desk) awaitEviction() {
	d.Helper()
	d.eventually("an eviction in the status", func() bool {
		return strings.Contains(treeview.Draw(d.bridges(), time.Now()), "last failure: IDE_UNAVAILABLE: evicted: another client")
	})
}

func TestListingToolsTakesNobodysConnection(t *testing.T) {
	for _, name := range []string{string(fakeide.VSCode), "Cursor", "Emacs", "A New Fork"} {
		d := newDesk(t)
		ide := d.start(fakeide.Options{Dialect: fakeide.VSCode, Folders: []string{d.path("w")}, Lock: fakeide.Object{"ideName": name}, Without: []string{"openDiff"}})
		a := d.agent("w")
		d.equal(a.offers(), "[ide_open ide_diff ide_diagnostics]")
		d.connectFollowers()
		d.equal(must(a.handler.Sightings(t.Context())), []Sighting{{Name: name, Port: ide.Port}})
		d.equal([]int{len(d.bridges()), ide.Connections()}, "[0 0]")
		a.context()
		d.equal(a.offers(), "[ide_open ide_diagnostics]")
		d.expect(a.call("ide_diff", `{"file_path":"a","new_text":""}`), "IDE_UNSUPPORTED: "+name+" has no openDiff")
	}
}

func TestAnIDEThatSharesIsAskedWhatItOffers(t *testing.T) {
	d := newDesk(t)
	d.start(fakeide.Options{Dialect: fakeide.JetBrains, Folders: []string{d.path("w")}, Without: []string{"openFile", "getDiagnostics"}})
	d.equal(d.agent("w").offers(), "[ide_open ide_diff]")
}

func TestAnEvictedBridgeStaysAway(t *testing.T) {
	d := newDesk(t, func(c *config.IDE) { c.PollIntervalMs = 5 })
	ide, a := d.ide(fakeide.VSCode, "w", "w/a"), d.agent("w")
	d.expect(a.context(), "- /w/a")
	cli := must(ide.Visit())
	defer cli.Close()
	d.expect(a.turn(), "no IDE context")
	d.awaitEviction()
	for range 20 {
		d.expect(a.turn()+d.agent("w").context(), "evicted", `"toolkeeper restart vscode"`, "!/w/a")
		d.expect(a.call("ide_diagnostics", ""), "IDE_UNAVAILABLE: evicted")
		d.equal(a.offers(), "[]")
	}
	d.equal(ide.Connections(), 2)

	d.check(d.sup.Restart(t.Context(), Kind, d.bridges()[0].GetKey()))
	a.awaitOffers(OptionalTools()...)
	d.expect(a.turn(), "- /w/a")
	d.equal(ide.Connections(), 3)
}

func TestOnlyAToolCallTakesTheConnectionBackAfterThePause(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.VSCode, "w", "w/a"), d.agent("w")
	a.context()
	defer must(ide.Visit()).Close()
	d.awaitEviction()
	for _, e := range d.known() {
		e.stand(func(s *standing) { s.until = time.Now() })
	}
	d.expect(a.turn(), "evicted")
	d.expect(a.context(), "- /w/a")
}

func TestEmacsEvictsInSilence(t *testing.T) {
	d := newDesk(t)
	ide, a := d.ide(fakeide.Emacs, "w"), d.agent("w")
	d.expect(a.context(), "Emacs shows no file")
	defer must(ide.Visit()).Close()
	d.tune(func(c *config.IDE) { c.TimeoutMs, c.TurnBudgetMs, c.PollIntervalMs = 200, 20, 5 })
	// A turn that goes unanswered has the bridge look into it.
	d.eventually("a turn to learn of it", func() bool { return strings.Contains(a.turn(), "evicted") })
	d.awaitEviction()
	d.equal(ide.Connections(), 2)
}

func TestEditsWarnOfUnsavedChanges(t *testing.T) {
	d := newDesk(t)
	d.machine.proc = "/proc"
	ide, a := d.ide(fakeide.VSCode, "w"), d.agent("w/sub")
	ide.SetTabs(ide.Tab(d.path("w/sub/a"), true), ide.Tab(d.path("w/sub/b"), false), ide.Tab(d.path("w/sub/old"), true), ide.Tab(d.path("w/sub/c"), true))
	unsaved := func() []string {
		result := &messages.MoveFileResult{Edit: &messages.EditResult{Files: []*messages.FileEdit{{Path: "a"}, {Path: "b"}, {Path: "new", OldPath: "old"}}}}
		a.handler.Annotate(t.Context(), a.caller, result)
		return result.GetEdit().GetUnsaved().GetPaths()
	}

	cli := must(ide.Visit())
	d.equal(unsaved(), "[]")
	d.equal(ide.Connections(), 1)
	d.check(cli.Close())
	d.eventually("a warning", func() bool { return len(unsaved()) > 0 })
	d.equal(unsaved(), "[a old]")
	ide.SetOpen(d.path("w/sub/a"))
	d.equal(unsaved(), "[]")
}
