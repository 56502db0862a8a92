//go:build linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const goMod = "module example.com/m\n\ngo 1.22\n"

func goProject(t *testing.T, files rig.Files) project {
	t.Helper()
	need(t, "gopls")
	p := newProject(t, rig.Files{"go.mod": goMod})
	p.write(files)
	return p
}

func TestColdRenameInARealModuleLeavesItCompiling(t *testing.T) {
	need(t, "gopls")
	p := newProject(t, nil)
	p.check(stage.GoModule("github.com/rs/zerolog@v1.35.1", p.dir))
	lines := 0
	for name, text := range must(rig.Snapshot(p.dir)) {
		if strings.HasSuffix(name, ".go") {
			lines += strings.Count(text, "\n")
		}
	}
	if lines < 10000 {
		t.Fatalf("the module has only %d lines", lines)
	}
	text := p.connect("").call("lsp_rename", p.at("log.go", "Logger struct", rig.Args{"new_name": "Journal"}), "hlog/hlog.go", "log/log.go")
	t.Log(lines, "lines;", strings.Split(text, "\n")[:2])
	p.wantParts(p.read("log.go"), []string{"type Journal struct"})
	p.run(slices.Concat([]string{"env"}, rig.Static(), strings.Fields("go test -vet=off -exec=true ./..."))...) // builds the tests too
}

func TestRenameReachesOtherSystemsAndOtherModules(t *testing.T) {
	p := goProject(t, rig.Files{
		"a.go":           "package m\n\nfunc Open() {}\n",
		"a_windows.go":   "package m\n\ntype T struct{ Open int }\n\nfunc init() { Open(); _ = T{}.Open }\n",
		"tagged.go":      "//go:build integration\n\npackage m\n\nfunc init() { Open() }\n",
		"tool/go.mod":    "module tool\n\ngo 1.22\n\nrequire example.com/m v0.0.0\n\nreplace example.com/m => ../\n",
		"tool/main.go":   "package main\n\nimport \"example.com/m\"\n\nfunc main() { m.Open() }\n",
		"unrelated/u.go": "package unrelated\n\nfunc Open() {}\n",
	})
	text := p.connect("").call("lsp_rename", p.at("a.go", "Open", rig.Args{"new_name": "Start"}), "in 3 files", "check by hand", "tagged.go")
	p.wantParts(p.read("a_windows.go"), []string{"Start(); _ = T{}.Open"})
	p.wantParts(p.read("tool/main.go"), []string{"m.Start()"})
	if strings.Contains(text, "unrelated") {
		t.Errorf("another package's function was drawn in:\n%s", text)
	}
}

func TestPackagesMadeDuringTheSessionAreNotLeftOut(t *testing.T) {
	for tool, args := range map[string]rig.Args{
		"lsp_rename":   {"file_path": "lib/lib.go", "symbol": "F", "new_name": "G"},
		"lsp_navigate": navigate("lib/lib.go", "F", "references"),
	} {
		a := goProject(t, rig.Files{"a.go": "package m\n"}).connect("")
		a.diagnose("a.go", "no diagnostics")
		const use = "\n\nimport \"example.com/m/lib\"\n\nvar _ = lib.F\n"
		a.write(rig.Files{"lib/lib.go": "package lib\n\nfunc F() {}\n", "lib/lib_test.go": "package lib_test" + use, "n/n.go": "package n" + use})
		a.call(tool, args, "lib/lib_test.go", "n/n.go")
	}
}

func TestAFileThatAListingMissedIsNotLeftOutOfItsPackage(t *testing.T) {
	for name, spoil := range map[string]string{"gone": "rm b.go", "half saved": ": >b.go"} {
		t.Run(name, func(t *testing.T) {
			p := goProject(t, rig.Files{"a.go": "package m\n\nvar A = B\n", "b.go": "package m\n\nimport \"m/lib\"\n\nvar B = lib.L\n"})
			p.write(rig.Files{"go.mod": "module m\n\ngo 1.22\n", "lib/lib.go": "package lib\n\nconst L = 1\n"})
			// This go command spoils the file for the length of one listing.
			bin := t.TempDir()
			p.check(os.WriteFile(filepath.Join(bin, "go"), fmt.Appendf(nil, `#!/bin/sh
case $* in *-deps=true*) [ -e spoil ] && mv spoil spoilt && kept=$(cat b.go) && %s ;; esac
%s "$@"; status=$?
[ -z "$kept" ] || echo "$kept" >b.go
exit $status`, spoil, need(t, "go")), 0o755))
			a := p.connect(fmt.Sprintf("lsp: {servers: {gopls: {env: {PATH: %q}}}}\nscope: {writableRoots: [%q, %q]}", bin+":"+os.Getenv("PATH"), bin, p.dir))
			a.diagnose("a.go", "no diagnostics")
			a.write(rig.Files{"spoil": "", "c.go": "package m\n"})
			a.diagnose("b.go")
			a.wantFile("spoilt", "")
			a.write(rig.Files{"d.go": "package m\n"})
			a.call("lsp_hover", a.at("b.go", "B =", nil), "var B int")
			a.call("lsp_navigate", navigate("lib/lib.go", "L", "references"), "b.go")
			a.diagnose("a.go", "no diagnostics")
			a.diagnose("b.go", "no diagnostics")
		})
	}
}

func TestWhatGoplsCannotSeeIsNamed(t *testing.T) {
	a := goProject(t, rig.Files{
		"lib/lib.go":   "package lib\n\nfunc F() {}\n",
		"w_windows.go": "package m\n\nimport \"example.com/m/lib\"\n\nvar _ = lib.F\n",
		"x_windows.go": "package m\n",
	}).connect("")
	a.write(rig.Files{"lib/lib.go": "package lib\n"})
	a.changes("incomplete", "not covered: w_windows.go, for other systems")
	a.call("lsp_rename", a.at("lib/lib.go", "lib", rig.Args{"new_name": "kit"}), "check by hand", "w_windows.go")
}

func TestPackageRenameMovesItsFolder(t *testing.T) {
	p := goProject(t, rig.Files{
		"old/a.go": "package old\n\nconst A = 1\n",
		"b.go":     "package m\n\nimport \"example.com/m/old\"\n\nconst B = old.A\n",
	})
	a := p.connect("")
	a.call("lsp_rename", p.at("old/a.go", "old", rig.Args{"new_name": "fresh"}))
	p.wantFile("fresh/a.go", "package fresh\n\nconst A = 1\n")
	a.diagnose("b.go", "no diagnostics")
	p.run("go", "build", "./...")
}

func TestVetFindingsAreInTheFirstAnswer(t *testing.T) {
	goProject(t, rig.Files{"a.go": "package m\n\nimport \"fmt\"\n\nfunc F() { fmt.Printf(\"%d\", \"s\") }\n"}).
		connect("").diagnose("a.go", "1 warning", "printf")
}

func TestFilesThatGoplsSkipsAreNotCalledClean(t *testing.T) {
	a := goProject(t, rig.Files{
		"a.go":      "package m\n",
		"tagged.go": "//go:build integration\n\npackage m\n\nvar _ = nope\n",
		"latin.go":  "package m\n\n// caf\xe9\n",
	}).connect("")
	a.diagnose("tagged.go", "not checked (excluded by build tags)")
	a.diagnose("latin.go", "unconfirmed", "line 3 is not valid UTF-8")
	a.check(os.Remove(a.path("latin.go")))
	a.write(rig.Files{"go.mod": goMod + "nonsense\n"})
	a.diagnose("a.go", "not checked", "go.mod")
	a.write(rig.Files{"go.mod": goMod})
	a.diagnose("a.go", "no diagnostics")
}

func TestAnEmbeddedFileThatComesOrGoesIsSeen(t *testing.T) {
	a := goProject(t, rig.Files{"a.go": "package m\n\nimport _ \"embed\"\n\n//go:embed data/a.txt\nvar A string\n"}).connect("")
	a.diagnose("a.go", "no matching files")
	a.write(rig.Files{"data/a.txt": "a"})
	a.diagnose("a.go", "no diagnostics")
	a.check(os.Remove(a.path("data/a.txt")))
	a.diagnose("a.go", "no matching files")
}

func TestADependencyOutsideTheWorkspaceIsWatched(t *testing.T) {
	outer := goProject(t, rig.Files{
		"lib.go":      "package m\n\nconst A = 1\n",
		"app/.git":    "",
		"app/go.mod":  "module app\n\ngo 1.22\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ../lib\n",
		"app/main.go": "package app\n\nimport \"example.com/lib\"\n\nconst B = lib.A\n",
		"lib/go.mod":  "module example.com/lib\n\ngo 1.22\n",
		"lib/lib.go":  "package lib\n\nconst A = 1\n",
	})
	a := project{t, outer.path("app")}.connect("")
	a.diagnose("main.go", "no diagnostics")
	outer.write(rig.Files{"lib/lib.go": "package lib\n"})
	a.diagnose("main.go", "undefined: lib.A")
}

func TestAnEditThroughASymbolicLinkKeepsLinkAndMode(t *testing.T) {
	p := goProject(t, rig.Files{"real/a.txt": "package m\n\nvar A  =  1\n"})
	p.check(os.Chmod(p.path("real/a.txt"), 0o750))
	p.check(os.Symlink("real/a.txt", p.path("a.go")))
	p.connect("").call("lsp_format", rig.Args{"file_path": "a.go"})
	p.wantFile("real/a.txt", "package m\n\nvar A = 1\n")
	if link, mode := must(os.Readlink(p.path("a.go"))), must(os.Stat(p.path("a.go"))).Mode(); link != "real/a.txt" || mode != 0o750 {
		t.Errorf("the link leads to %s, whose mode is %v", link, mode)
	}
}
