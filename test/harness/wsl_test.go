//go:build linux

package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
	"github.com/toolkeeper-dev/toolkeeper/test/wine/wslrig"
)

var standIn = sync.OnceValues(func() (string, error) {
	path := filepath.Join(stage.Dir, "wsl-standin")
	return path, wslrig.Build("linux", path)
})

// distros starts a stand-in WSL, and returns it with the row that points at it.
func distros(t *testing.T, all ...wslrig.Distro) (*wslrig.WSL, string) {
	t.Helper()
	w := must(wslrig.Start(must(standIn()), t.TempDir(), wslrig.Options{Distros: all}))
	t.Cleanup(w.Close)
	return w, fmt.Sprintf("- id: wsl-shell\n  config: {wslPath: %q, readableRoots: [%q]}\n", w.Exe, w.Bin(all[0].Name))
}

// ownCache keeps a harness's stored results and choices from the other tests.
func ownCache(t *testing.T) string { return "TOOLKEEPER_CACHE_DIR=" + t.TempDir() }

// The harness opens no Windows path here, so an empty folder stands for the distro's share.
func TestADistroSessionHasLinuxPathsBashAndLanguageServers(t *testing.T) {
	w, wslRow := distros(t, wslrig.Distro{Name: "Ubuntu"})
	share, dir := workspace(t, rig.Files{".keep": ""}), workspace(t, goProject)
	check(t, rig.Files{"AGENTS.md": "Always rhyme.\n"}.Write(dir))
	p, packed := emptyProfile(t, "headless")
	check(t, p.Add(packed))
	// As on Windows, the harness has PowerShell and no bash.
	check(t, p.Patch(unhurried+wslRow+scoping(t, share, fmt.Sprintf("{scope: 'wsl:Ubuntu', path: %q}", dir))+
		"- {id: tool-bash, disabled: true}\n- {id: tool-pwsh, disabled: false}\n"))
	command := p.Command("--profile", "headless", "The task")
	command.Dir = share
	a := &agent{dir: dir, requests: p.Model.Expect("The task")}
	a.running = start(t, p, command)
	a.await()

	if !a.last.Offers("bash") || a.last.Offers("pwsh") {
		t.Fatalf("want bash and no pwsh in %v", a.last.Tools)
	}
	expect(t, a.last.Text("system")+a.last.Text("user"), "in the WSL distro Ubuntu", fmt.Sprintf("session workspace: %q", dir), "Always rhyme.", "!"+share, "!On Windows")
	expect(t, a.bash(`echo "$DSH_WSL_DISTRO:$DSH_WSL_HOME:$PWD"`), "Ubuntu:"+w.Home("Ubuntu")+":"+dir)
	expect(t, a.on("read", "a.go"), filepath.Join(dir, "a.go"), "func Greet")
	expect(t, a.edit("a.go", `"hi"`, "nope"), "New errors after your edit", "undefined: nope")
	a.edit("a.go", "nope", `"hi"`)

	a.bash("echo '// more' >> a.go")
	expect(t, a.call("lsp_rename", renameGreet("Hail")), "LSP_WRITE_CONFLICT", "a.go")
	a.on("read", "a.go")
	a.call("lsp_rename", renameGreet("Hail"))
	expect(t, a.edit("a.go", `"hi"`, `"ho"`), "updated successfully")
	expect(t, a.file("b.go"), "Hail()")

	// A shell's code for a missing program stands for a distro without ripgrep.
	for _, ripgrep := range []string{"", "#!/bin/sh\nexit 127\n"} {
		if ripgrep != "" {
			check(t, os.WriteFile(filepath.Join(w.Bin("Ubuntu"), "rg"), []byte(ripgrep), 0o755))
			expect(t, a.bash("command -v rg"), w.Bin("Ubuntu"))
		}
		expect(t, a.call("grep", rig.Args{"pattern": `Hail\(`, "include": "b.*"}), "Found 1 match", "\nb.go\nLine 3: var Said = Hail()")
		expect(t, a.call("grep", rig.Args{"pattern": "nowhere"}), "No matches")
		expect(t, a.call("glob", rig.Args{"pattern": "*.go"}), "ugly.go", "!go.mod", "!./")
	}

	w.Shutdown()
	eventually(t, "a command after wsl --shutdown", func() bool { return strings.Contains(a.bash(whereAmI), "scoped:") })
	a.last.Say("Done.")
	if left := must(os.ReadDir(share)); len(left) != 1 {
		t.Errorf("the host's folder was written to: %v", left)
	}
}

func TestTheUpdateNoticeComesFromThePluginManager(t *testing.T) {
	// This version of the harness has no plugin manager.
	dir := workspace(t, rig.Files{"manager.mjs": `export function apply(ctx) {
  ctx.provide('pluginManager', { async listVersions(name) {
    console.log('asked about ' + name)
    return { status: 'listed', installed: '0.1.0', versions: [
      { version: '0.3.0-rc.1', tags: ['next'], bundle: true }, { version: '0.2.0', tags: ['latest'], bundle: true }] }
  } })
}`})
	rows := scoping(t, dir, "local") + fmt.Sprintf("- insert: [{id: manager, name: %q}]\n", filepath.Join(dir, "manager.mjs"))
	const off, notice = "- id: wsl-update-check\n  config: {enabled: false}\n", "dsh-toolkeeper 0.2.0 is available (0.1.0 is installed)"
	h := web(t, rows+off, ownCache(t))
	a := h.agentIn(dir, "")
	expect(t, a.bash("echo $DSH_WSL_PLUGIN_UPDATE")+h.output.String(), "!available", "!asked about")
	h.patchUntil(rows, "the notice", func() bool { return strings.Contains(a.bash("echo $DSH_WSL_PLUGIN_UPDATE"), notice) })

	h.end(syscall.SIGTERM)
	h = restart(t, h.Profile)
	expect(t, h.agentIn(dir, "").last.Text("user")+h.output.String(), notice, "!asked about")
}
