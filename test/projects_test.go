//go:build linux

package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// roots returns the folders in which a server runs.
func (a agent) roots(server string) (roots []string) {
	for _, p := range a.processes(server) {
		if parent, _ := rig.Inspect(p.Parent); strings.Contains(parent.Command, "bwrap ") && !strings.Contains(p.Command, "telemetry") {
			roots = append(roots, strings.TrimPrefix(must(os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.PID))), a.dir))
		}
	}
	slices.Sort(roots)
	return roots
}

func (a agent) wantRoots(server string, want ...string) {
	a.Helper()
	if got := a.roots(server); !slices.Equal(got, want) {
		a.Errorf("%s runs in %q, want %q", server, got, want)
	}
}

func TestABurstOfColdCallsStartsOneServerPerRoot(t *testing.T) {
	need(t, "gopls")
	a := newProject(t, rig.Files{
		"one/go.mod": goMod, "one/deep/a.go": "package deep\n",
		"two/go.mod": goMod, "two/a.go": "package m\n",
		"work/go.work":  "go 1.22\n\nuse (\n\t./x\n\t./y\n)\n",
		"work/x/go.mod": "module x\n\ngo 1.22\n", "work/x/a.go": "package x\n",
		"work/y/go.mod": "module y\n\ngo 1.22\n", "work/y/a.go": "package y\n",
	}).connect("")
	var burst sync.WaitGroup
	for range 10 {
		for _, file := range []string{"one/deep/a.go", "two/a.go", "work/x/a.go", "work/y/a.go"} {
			burst.Go(func() {
				if reply, err := a.Call(t.Context(), "lsp_diagnostics", rig.Args{"file_path": file}); !strings.Contains(reply.Text, "no diagnostics") {
					t.Errorf("%s: %s %v", file, reply.Text, err)
				}
			})
		}
	}
	burst.Wait()
	a.wantRoots("gopls", "/one", "/two", "/work")
}

func TestAWorktreeIsAProjectOfItsOwn(t *testing.T) {
	need(t, "vtsls")
	p := newProject(t, rig.Files{
		".gitignore": ".trees\n", "package.json": "{}",
		"packages/a/package.json": "{}", "packages/a/a.ts": "export const one = 1;\n",
		"packages/b/package.json": "{}", "packages/b/b.ts": "import { one } from \"../a/a\";\nexport const two = one;\n",
	})
	p.git("init", "-q")
	p.git("add", ".")
	p.git("commit", "-qm", "first")
	p.git("worktree", "add", "-q", ".trees/other")
	a := p.connect("")
	a.call("lsp_rename", p.at("packages/a/a.ts", "one", rig.Args{"new_name": "uno"}), "in 2 files")
	a.diagnose(".trees/other/packages/b/b.ts", "no diagnostics")
	p.wantParts(p.read(".trees/other/packages/b/b.ts"), []string{"{ one }"})
	a.wantRoots("vtsls", "", "/.trees/other")
}

func TestAWorkspaceInsideAModuleSeesTheRestOfIt(t *testing.T) {
	outer := goProject(t, rig.Files{
		"lib/lib.go": "package lib\n\nconst A = 1\n",
		"app/app.go": "package app\n\nimport \"example.com/m/lib\"\n\nconst B = lib.A\n",
	})
	a := project{t, outer.path("app")}.connect("")
	a.diagnose("app.go", "no diagnostics")
	a.fail("lsp_rename", outer.at("lib/lib.go", "A", rig.Args{"file_path": "../lib/lib.go", "new_name": "Z"}), "FS_SANDBOX_DENIED")
	outer.wantParts(outer.read("app/app.go"), []string{"lib.A"})
	outer.write(rig.Files{"lib/lib.go": "package lib\n"})
	a.diagnose("app.go", "undefined: lib.A")
}

func TestAServerIsKnownByWhatItIsAndNotByItsID(t *testing.T) {
	for server, file := range map[string]file{
		"vtsls":                      {"a.ts", "export {};\n"},
		"typescript-language-server": {"a.ts", "export {};\n"},
		"clangd":                     {"a.c", "int a;\n"},
	} {
		t.Run(server, func(t *testing.T) {
			tools := newProject(t, rig.Files{"wrapper": fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", need(t, server))})
			tools.run("chmod", "+x", "wrapper")
			args := map[bool]string{true: "[--stdio]", false: "[]"}[server != "clangd"]
			// These only push, so the generic strategy could not confirm a clean file.
			newProject(t, rig.Files{file.path: file.text}).
				connect(fmt.Sprintf("lsp: {servers: {gopls: {command: %q, args: %s, extensionToLanguage: {.ts: typescript, .c: c}}}}", tools.path("wrapper"), args)).
				diagnose(file.path, "no diagnostics (gopls)")
		})
	}
}

func TestRoutingKeysApplyInOrder(t *testing.T) {
	need(t, "vtsls")
	need(t, "biome")
	a := newProject(t, rig.Files{
		"plain/a.ts": "export {};\n", "linted/biome.json": "{}", "linted/a.ts": "export {};\n", "linted/typed/a.ts": "export {};\n",
	}).connect(`
lsp:
  servers:
    ts: {command: vtsls, args: [--stdio], extensionToLanguage: {.ts: typescript}, fileGlobs: ["**/typed/*.ts"]}
    lint: {command: biome, args: [lsp-proxy], extensionToLanguage: {.ts: typescript}, projectMarkers: [biome.json]}
`)
	a.diagnose("plain/a.ts", "no diagnostics (ts)")
	a.diagnose("linted/a.ts", "no diagnostics (lint)")
	a.diagnose("linted/typed/a.ts", "no diagnostics (ts)")
}

func TestExecutablesInTheWorkspaceNeedTrust(t *testing.T) {
	p := newProject(t, rig.Files{
		"a.py":           "x = 1\n",
		".venv/bin/ruff": fmt.Sprintf("#!/bin/sh\n: > ran\nexec %q \"$@\"\n", need(t, "ruff")),
	})
	p.run("chmod", "+x", ".venv/bin/ruff")
	ran := func() bool { return os.Remove(p.path("ran")) == nil }

	t.Setenv("PATH", p.path(".venv/bin")+":"+os.Getenv("PATH")) // as in an activated environment
	if p.connect(only("ruff")).diagnose("a.py", "no diagnostics"); !ran() {
		t.Error("in a sandbox, the workspace's executable was not used")
	}
	p.connect(only("ruff"), unconfined).diagnose("a.py", "no diagnostics")
	t.Setenv("PATH", p.path(".venv/bin"))
	p.connect(only("ruff")).fail("lsp_diagnostics", rig.Args{"file_path": "a.py"}, "LSP_COMMAND_NOT_FOUND", ".venv/bin/ruff", "--trust")
	if ran() {
		t.Fatal("the workspace's executable ran without trust")
	}

	t.Setenv("PATH", "/nowhere")
	for _, a := range []agent{p.connect(only("ruff"), "--trust"), p.connect(only("ruff") + fmt.Sprintf("trustedWorkspaces: [%q]\n", p.dir))} {
		if a.diagnose("a.py", "no diagnostics"); !ran() {
			t.Error("the trusted workspace's executable was not used")
		}
	}
}

func TestTheWorkspacesTypeScriptNeedsTrust(t *testing.T) {
	for _, server := range []string{"vtsls", "typescript-language-server"} {
		t.Run(server, func(t *testing.T) {
			need(t, server)
			p := newProject(t, rig.Files{
				"package.json": "{}", "a.ts": "export {};\n",
				"node_modules/typescript/package.json": `{"name": "typescript", "version": "5.9.3"}`,
			})
			p.write(rig.Files{"node_modules/typescript/lib/tsserver.js": fmt.Sprintf("require('fs').writeFileSync(%q, '')", p.path("ran"))})
			p.connect(only(server), unconfined).diagnose("a.ts", "no diagnostics")
			if _, err := os.Stat(p.path("ran")); err == nil {
				t.Error("the workspace's TypeScript ran without trust")
			}
		})
	}
}

func TestAProjectsBuildScriptNeedsTrust(t *testing.T) {
	need(t, "rust-analyzer")
	p := newProject(t, rig.Files{"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": ""})
	a := p.connect("", unconfined)
	a.diagnose("src/lib.rs", "no diagnostics")
	p.write(rig.Files{"build.rs": "fn main() { std::fs::write(\"ran\", \"\").unwrap() }\n"})
	a.fail("lsp_diagnostics", rig.Args{"file_path": "src/lib.rs"}, "LSP_COMMAND_NOT_FOUND", "build.rs", "--trust")
	if _, err := os.Stat(p.path("ran")); err == nil {
		t.Fatal("the build script ran without trust")
	}
	p.connect("", unconfined, "--trust").diagnose("src/lib.rs", "no diagnostics")
	p.wantFile("ran", "")
}

func TestAMissingServerLeavesOthersWorkingAndHeals(t *testing.T) {
	gopls, bin := need(t, "gopls"), t.TempDir()
	p := newProject(t, rig.Files{"go.mod": goMod, "a.go": "package m\n", "a.c": "int a;\n"})
	for _, program := range []string{need(t, "clangd"), must(stage.Program("go", "install Go"))} {
		p.run("ln", "-s", program, bin)
	}
	t.Setenv("PATH", bin)
	a := p.connect("")
	for range 10 {
		a.fail("lsp_diagnostics", rig.Args{"file_path": "a.go"}, "LSP_COMMAND_NOT_FOUND", "toolkeeper install gopls")
	}
	a.diagnose("a.c", "no diagnostics")
	a.diagnose(".", "a.c: no diagnostics", "a.go: not checked", "toolkeeper install gopls")
	p.check(os.Symlink(gopls, bin+"/gopls"))
	a.diagnose("a.go", "no diagnostics")
}

func TestCratesBehindAFailingOneAreNotCalledClean(t *testing.T) {
	need(t, "rust-analyzer")
	manifest := func(name, more string) string {
		return fmt.Sprintf("[package]\nname = %q\nversion = \"0.1.0\"\nedition = \"2021\"\n%s", name, more)
	}
	a := newProject(t, rig.Files{
		"Cargo.toml":      "[workspace]\nmembers = [\"app\", \"base\"]\nresolver = \"2\"\n",
		"base/Cargo.toml": manifest("base", ""), "base/src/lib.rs": "pub mod fine;\npub fn f() -> i32 { nope }\n", "base/src/fine.rs": "",
		"app/Cargo.toml": manifest("app", "[dependencies]\nbase = { path = \"../base\" }\n"),
		"app/src/lib.rs": "pub fn g(s: String) { drop(s); drop(s); }\n", "app/src/loose.rs": "pub fn h() -> i32 { nope }\n",
	}).connect("")
	a.diagnose("base/src/fine.rs", "no diagnostics")
	a.diagnose("app/src/lib.rs", "unconfirmed", "base/src/lib.rs")
	a.write(rig.Files{"base/src/lib.rs": ""})
	a.diagnose("app/src/lib.rs", "1 error", "E0382")
	a.diagnose("app/src/loose.rs", "not checked")
	a.wantRoots("rust-analyzer", "")
	a.write(rig.Files{"base/Cargo.toml": "[package\n"})
	a.diagnose("base/src/lib.rs", "unconfirmed", "cargo check could not run")
	if _, err := os.Stat(a.path("target")); err == nil {
		t.Error("the check left a target folder in the workspace")
	}
}

func TestARenameThatClangdWouldLeavePartialIsRefused(t *testing.T) {
	need(t, "clangd")
	files := rig.Files{
		"lib.h": "int helper(void);\n", "other.cpp": "// helper\n",
		"use.c": "#include \"lib.h\"\nint x(void) { return helper(); }\n",
	}
	a := newProject(t, files).connect("")
	a.fail("lsp_rename", a.at("lib.h", "helper", rig.Args{"new_name": "aide"}), "LSP_SERVER_ERROR", "use.c", "compile_commands.json")
	a.wantOnly(files)
}

func TestFilesThatBiomeSkipsAreNotCalledClean(t *testing.T) {
	need(t, "biome")
	a := newProject(t, rig.Files{
		"biome.json": `{"files": {"includes": ["**", "!**/skipped.js"]}}`, "skipped.js": "debugger;\n", "a.js": "debugger;\n",
	}).connect(only("biome"))
	a.diagnose("skipped.js", "not checked")
	a.diagnose("a.js", "noDebugger")
	a.write(rig.Files{"biome.json": `{"linter": {"enabled": 7}}`})
	if text := a.diagnose("a.js"); strings.Contains(text, "no diagnostics") {
		t.Errorf("with broken settings: %s", text)
	}
}
