//go:build linux

package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
	"github.com/toolkeeper-dev/toolkeeper/test/wine/wslrig"
)

func TestAWindowsIDEServesASessionInADistro(t *testing.T) {
	p, dir := newProject(t, rig.Files{"a.txt": "one\ntwo\n"}), t.TempDir()
	standIn := filepath.Join(dir, "standin")
	p.check(wslrig.Build("linux", standIn))
	service := must(wslrig.Start(standIn, t.TempDir(), wslrig.Options{Distros: []wslrig.Distro{{Name: "Ubuntu"}}}))
	t.Cleanup(service.Close)
	shared := func(path string) string { return `\\wsl.localhost\Ubuntu` + strings.ReplaceAll(path, "/", `\`) }
	ide := must(fakeide.Start(fakeide.Options{Dialect: fakeide.VSCode, LockDir: dir, Folders: []string{shared(p.dir)}, Lock: fakeide.Object{"runningInWindows": true}}))
	t.Cleanup(ide.Close)
	ide.SetTabs(ide.Tab(shared(p.path("a.txt")), true))
	a := p.connect(fmt.Sprintf("%s\nscope: {wslPath: %q, sandbox: false}", ideConfig(dir), service.Exe), "--scope", "wsl")

	a.call("ide_context", nil, "- "+p.path("a.txt"))
	a.call("ide_open", rig.Args{"file_path": "a.txt", "line": 2}, "at line 2")
	if opened := ide.Calls("openFile")[0]; opened["filePath"] != shared(p.path("a.txt")) || opened["startText"] != "two" {
		t.Errorf("the IDE was asked to open %v", opened)
	}
	const warning = "warning: Visual Studio Code has unsaved changes to a.txt"
	ide.On("openDiff", fakeide.Say("FILE_SAVED"))
	a.call("ide_diff", rig.Args{"file_path": shared(p.path("a.txt")), "old_text": "two", "new_text": "three"}, "a.txt: the user accepted", "+three", warning)
	p.wantFile("a.txt", "one\nthree\n")
	a.call("fs_write", rig.Args{"path": "a.txt", "content": "four\n"}, warning)
}
