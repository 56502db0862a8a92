//go:build linux

package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// ideRow keeps a busy machine from making the IDE late, and turns the lsp row off.
func ideRow(lockDir, more string) string {
	return fmt.Sprintf("- {id: lsp, disabled: true}\n- id: ide-context\n  config: {lockDir: %q, turnBudgetMs: 60000, timeoutMs: 60000, %s}\n", lockDir, more)
}

func (a *agent) openIDE(dialect fakeide.Dialect, lockDir string, open ...string) *fakeide.IDE {
	ide := must(fakeide.Start(fakeide.Options{Dialect: dialect, LockDir: lockDir, Folders: []string{a.dir}, Open: open}))
	a.Cleanup(ide.Close)
	return ide
}

// nextTurn ends the turn, begins another, and returns what we put before the user's message.
func (a *agent) nextTurn() (added []string) {
	a.Helper()
	a.last.Say("Done")
	before := len(a.last.Messages) + 1
	a.prompt()
	for _, message := range a.last.Messages[before:] {
		if message.Content == a.task {
			break
		}
		if strings.Contains(message.Content, "ide context") || strings.Contains(message.Content, "mentioned") {
			added = append(added, strings.ReplaceAll(message.Content, a.dir, "/w"))
		}
	}
	return added
}

func (a *agent) wantTurn(want ...string) {
	a.Helper()
	if added := a.nextTurn(); !slices.Equal(added, want) {
		a.Fatalf("the turn began with %q, want %q", added, want)
	}
}

func TestTheModelGetsTheIDEBlockOncePerChange(t *testing.T) {
	lockDir := filepath.Join(t.TempDir(), "ide")
	h := web(t, ideRow(lockDir, ""))
	a := h.agent(goProject)
	a.command("/toolkeeper") // it waits for the binary, which a busy machine's boot does not
	a.wantTurn()
	if !a.last.Offers("ide_context") || a.last.Offers("ide_diff") {
		t.Fatalf("with no IDE, the model got %v", a.last)
	}

	file := filepath.Join(a.dir, "a.go")
	ide := a.openIDE(fakeide.VSCode, lockDir, file)
	ide.Select(file, 1, 0, 2, 7, "func A() {\n\t{{nope}}")
	const selected = "The user selected lines 2 to 3 from /w/a.go:\nfunc A() {\n\t{{nope}}\n\nThis may or may not be related to the current task."
	a.wantTurn("ide context (turn 3):\nide: Visual Studio Code\nopened files (1):\n- /w/a.go\n" + selected)
	a.wantTurn()

	// A change within a turn waits for the next.
	ide.SetOpen(file, filepath.Join(a.dir, "b.go"))
	a.on("read", "a.go")
	expect(t, a.last.Text("user"), "!/b.go")
	a.wantTurn("ide context (turn 5):\nide: Visual Studio Code\nopened files (2):\n- /w/a.go\n- /w/b.go\n" + selected)

	// The session's log, and not our process, knows what the model was told.
	check(t, syscall.Kill(a.binary().PID, syscall.SIGKILL))
	expect(t, a.call("ide_context", rig.Args{}), "{{nope}}")
	ide.Mention(file, 0, 1)
	a.wantTurn("The user @-mentioned lines 1 to 2 from /w/a.go in Visual Studio Code.")
	ide.SetOpen()
	a.wantTurn("ide context (turn 7):\nide: Visual Studio Code")

	var history any
	a.api("session.history", rig.Args{"sessionId": a.id}, &history)
	expect(t, fmt.Sprint(history), "form:snapshot kind:plugin:ide-context sections:[map[name:ide-context text:ide context (turn 3):")

	// Its tools are for its own workspace.
	if other := h.agent(goProject); !a.last.Offers("ide_diff") || other.last.Offers("ide_diff") {
		t.Errorf("ide_diff is offered: %t here, %t in another workspace", a.last.Offers("ide_diff"), other.last.Offers("ide_diff"))
	}
	ide.On("openDiff", fakeide.Say("FILE_SAVED", "package accepted\n"))
	expect(t, a.call("ide_diff", rig.Args{"file_path": "a.go", "new_text": "package proposed\n"}), "with edits of their own", "+package accepted")
	ide.SetTabs(ide.Tab(file, true))
	expect(t, a.edit("a.go", "accepted", "edited"), "updated successfully", "warning: Visual Studio Code has unsaved changes to a.go")

	defer must(ide.Visit()).Close()
	eventually(t, "an eviction in the status", func() bool { return strings.Contains(a.command("/toolkeeper"), "evicted") })
	a.wantTurn()
	a.command("/toolkeeper restart vscode")
	eventually(t, "the bridge", func() bool {
		return strings.Contains(a.command("/toolkeeper"), fmt.Sprintf("port %d): ready", ide.Port))
	})
	a.wantTurn("ide context (turn 9):\nide: Visual Studio Code\nopened files (1):\n- /w/a.go\n" + selected)
}

func TestTheIDERowIsObeyed(t *testing.T) {
	lockDir := t.TempDir()
	h := web(t, ideRow(lockDir, "refreshIntervalMs: 3600000"))
	a := &agent{running: h, dir: workspace(t, goProject), task: "Explain this"}
	file := filepath.Join(a.dir, "a.go")
	ide := a.openIDE(fakeide.JetBrains, lockDir, file)
	a.requests = h.Model.Expect(a.task)
	var created struct{ SessionID string }
	h.api("session.create", rig.Args{"cwd": a.dir}, &created)
	a.id = created.SessionID

	// JetBrains tells of a selection only to those who are there when it is made.
	eventually(t, "a connection before the first turn", func() bool { return ide.Clients() == 1 })
	ide.Select(file, 0, 0, 0, 7, "package")
	a.prompt()
	expect(t, a.last.Text("user"), "ide context (turn 1):\nide: IntelliJ IDEA\n", "line 1 from "+file+":\npackage\n")
	ide.Select(file, 2, 0, 2, 4, "func")
	a.wantTurn()

	h.patchUntil(ideRow(lockDir, "pollIntervalMs: 0"), "the mistake", func() bool {
		return strings.Contains(a.command("/toolkeeper"), "ide-context.pollIntervalMs: expected a whole number from 1")
	})
	h.patchUntil("- {id: lsp, disabled: true}\n- {id: ide-context, disabled: true}\n", "the end of the connection", func() bool { return ide.Clients() == 0 })
	if _, err := os.Stat(ide.LockFile); err != nil {
		t.Error(err)
	}
}
