//go:build linux

package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestPyrightAndRuffShareAFile(t *testing.T) {
	need(t, "pyright")
	need(t, "ruff")
	a := newProject(t, rig.Files{"a.py": "import os\nx: int  =  's'\nprint(nope)\n"}).connect("")
	text := a.diagnose("a.py", "(pyright, ruff)", "F401", "reportAssignmentType")
	if strings.Count(text, "nope") != 1 {
		t.Errorf("want the undefined name once:\n%s", text)
	}
	a.call("lsp_format", rig.Args{"file_path": "a.py"})
	a.call("lsp_rename", rig.Args{"file_path": "a.py", "symbol": "x", "new_name": "y"})
	a.call("lsp_code_action", rig.Args{"file_path": "a.py", "range": span(1, 8, 1, 10), "apply": "Remove unused import"})
	a.wantFile("a.py", "\ny: int = \"s\"\nprint(nope)\n")
}

func TestBiomeJoinsOnlyWhereItIsConfigured(t *testing.T) {
	need(t, "vtsls")
	need(t, "biome")
	const source = "export const n: number = 's';\ndebugger;\n"
	a := newProject(t, rig.Files{"linted/biome.json": "{}", "linted/a.ts": source, "plain/a.ts": source}).connect("")
	a.diagnose("linted/a.ts", "2 errors (vtsls, biome)", "noDebugger", "2322")
	a.diagnose("plain/a.ts", "1 error (vtsls)")
	a.call("lsp_format", rig.Args{"file_path": "linted/a.ts"}, `"s"`)
}

func TestAFailingServerIsNamedBesideTheOthersAnswer(t *testing.T) {
	need(t, "pyright")
	a := newProject(t, rig.Files{"a.py": "x: int = 's'\n"}).connect("lsp: {servers: {ruff: {command: /bin/false}}}")
	a.diagnose("a.py", "unconfirmed (CHILD_FAILED: ruff", "known so far: 1 error", "reportAssignmentType")
}

func TestPyrightFindsTheVirtualEnvironmentWithoutRunningIt(t *testing.T) {
	need(t, "pyright")
	for name, settings := range map[string]rig.Files{"no settings": {}, "pyproject": {"pyproject.toml": "[project]\n"}, "own settings": {"pyrightconfig.json": "{}"}} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, settings)
			const site = ".venv/lib/python3.12/site-packages/"
			p.write(rig.Files{
				"a.py": "import fancy\nimport later\n\nx: str = fancy.n\n", ".venv/pyvenv.cfg": "home = /usr/bin\n", site + "fancy/__init__.py": "n: int = 1\n",
				".venv/bin/python": fmt.Sprintf("#!/bin/sh\n: > %q\n", p.path("ran")),
			})
			p.run("chmod", "+x", ".venv/bin/python")
			a := p.connect(only("pyright"), unconfined)
			a.diagnose("a.py", "2 errors", "reportAssignmentType", `"later" could not be resolved`)
			p.write(rig.Files{site + "later.py": ""})
			a.diagnose("a.py", "1 error")
			if _, ran := must(rig.Snapshot(p.dir))["ran"]; ran {
				t.Error("the environment's Python ran without trust")
			}
			p.connect(only("pyright")).diagnose("a.py", "1 error") // in a sandbox it runs, and is no Python
		})
	}
}
