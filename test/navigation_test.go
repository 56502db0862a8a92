//go:build linux

package test

import (
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var shapesInGo = rig.Files{
	"shape.go": `package m

import "strings"

// Shape has an area.
type Shape interface{ Area() int }

type Square struct{ side int }

// Area squares the side.
func (s *Square) Area() int { return s.side * s.side }

type Circle struct{}

func (Circle) Area() int { return len(strings.Fields("Area")) }
`,
	"use/use.go": `package use

import "example.com/m"

// Total calls Area.
func Total(square *m.Square) int {
	n := square.Area()
	return n + twice()
}

func twice() int {
	n := 2
	return n
}
`,
}

func navigate(file, symbol, to string) rig.Args {
	return rig.Args{"file_path": file, "symbol": symbol, "to": to}
}

func TestEveryDirectionInGo(t *testing.T) {
	a := goProject(t, shapesInGo).connect("")
	for _, c := range []struct{ file, symbol, to, want string }{
		{"use/use.go", "square.Area", "definition", "shape.go\n  11:18 [Square.Area] func (s *Square) Area() int {"},
		{"use/use.go", "square", "type_definition", "8:6 [Square] type Square struct"},
		{"shape.go", "Shape.Area", "implementation", "Area: 2 implementations"},
		{"shape.go", "Square.Area", "references", "use/use.go\n  7:14 [Total] n := square.Area()"},
		{"shape.go", "(*Square).Area", "callers", "7:14 [Total] n := square.Area()"},
		{"use/use.go", "Total", "callees", "11:6 [twice] func twice() int {"},
		{"shape.go", "Circle", "supertypes", "[Shape] type Shape interface"},
		{"shape.go", "Shape", "subtypes", "Shape: 2 subtypes"},
		{"shape.go", "strings.Fields", "definition", "strings/strings.go\n"},
		{"use/use.go", "Circle.Area", "definition", "15:15 [Circle.Area]"}, // declared in another file
	} {
		a.call("lsp_navigate", navigate(c.file, c.symbol, c.to), c.want)
	}
	a.call("lsp_hover", rig.Args{"file_path": "shape.go", "symbol": "Square.Area"}, "func (s *Square) Area() int", "Area squares the side.")
}

func TestAnAmbiguousNameIsNeverGuessed(t *testing.T) {
	a := goProject(t, shapesInGo).connect("")
	a.fail("lsp_rename", rig.Args{"file_path": "shape.go", "symbol": "Area", "new_name": "Size"},
		"LSP_AMBIGUOUS_SYMBOL", "shape.go:6:23 method Shape.Area", "shape.go:11:18 method Square.Area", "shape.go:15:15 method Circle.Area")
	a.fail("lsp_hover", rig.Args{"file_path": "use/use.go", "symbol": "n"}, "LSP_AMBIGUOUS_SYMBOL", "use/use.go:7:2", "use/use.go:12:2")
	a.fail("lsp_hover", rig.Args{"file_path": "shape.go", "symbol": "Perimeter"}, "INVALID_ARGUMENT", "Perimeter")
	a.fail("lsp_hover", rig.Args{"file_path": "shape.go", "line": 3}, "INVALID_ARGUMENT", "symbol")
	a.call("lsp_rename", rig.Args{"file_path": "use/use.go", "symbol": "n", "line": 13, "new_name": "two"})
	a.wantParts(a.read("use/use.go"), []string{"n := square.Area()", "two := 2\n\treturn two"})
}

func TestAPositionOffASymbolNamesTheIdentifiersOnItsLine(t *testing.T) {
	a := goProject(t, shapesInGo).connect("")
	for tool, more := range map[string]rig.Args{"lsp_rename": {"new_name": "x"}, "lsp_navigate": {"to": "references"}, "lsp_hover": nil} {
		a.call(tool, a.at("use/use.go", ":= square", more), "identifiers on that line: n (2), square (7), Area (14)")
	}
}

func TestReferencesAndHoverOnEveryServer(t *testing.T) {
	eachSample(t, func(s sample) string { return s.declaration }, func(a agent, s sample) {
		a.call("lsp_navigate", navigate(s.declaration, "helper", "references"), s.users...)
		a.call("lsp_hover", rig.Args{"file_path": s.users[0], "symbol": "helper"}, "helper")
		if text := a.call("lsp_navigate", navigate(s.users[len(s.users)-1], "helper", "definition")); strings.Contains(text, "no definitions") {
			a.Error(text)
		}
	})
}

func TestMethodsAreNamedByTheirTypeInEveryLanguage(t *testing.T) {
	for server, files := range map[string]rig.Files{
		"vtsls":   {"a.ts": "export class A { run() {} }\nexport class B { run() {} }\nnew B().run();\n[].map(String);\n"},
		"pyright": {"a.py": "class A:\n    def run(self): ...\nclass B:\n    def run(self): ...\nB().run()\n"},
		"clangd":  {"a.cpp": "struct A { void run(); };\nstruct B { void run(); };\nvoid B::run() {}\nvoid f() { B().run(); }\n"},
		"rust-analyzer": {
			"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/lib.rs": "pub struct A;\nimpl A { pub fn run(&self) {} }\npub struct B;\nimpl B { pub fn run(&self) {} }\npub fn f() { B.run(); }\n",
		},
	} {
		t.Run(server, func(t *testing.T) {
			need(t, server)
			a := newProject(t, files).connect(only(server))
			file := map[string]string{"vtsls": "a.ts", "pyright": "a.py", "clangd": "a.cpp", "rust-analyzer": "src/lib.rs"}[server]
			a.fail("lsp_hover", rig.Args{"file_path": file, "symbol": "run"}, "LSP_AMBIGUOUS_SYMBOL", "A.run", "B.run")
			a.call("lsp_rename", rig.Args{"file_path": file, "symbol": "B.run", "new_name": "walk"})
			if text := a.read(file); strings.Count(text, "run") != 1 || strings.Index(text, "run") > strings.Index(text, "walk") {
				t.Errorf("after renaming B.run:\n%s", text)
			}
			if server == "vtsls" {
				a.call("lsp_navigate", navigate(file, "map", "definition"), "lib.es5.d.ts", "[Array.map]")
			}
		})
	}
}

func TestALongListKeepsTheNearestAndSaysWhatWasCut(t *testing.T) {
	a := goProject(t, shapesInGo).connect("lsp: {maxSymbols: 2}")
	a.call("lsp_navigate", navigate("use/use.go", "m.Square", "references"), "3 references\nuse/use.go", "1 more reference not shown (maxSymbols), in shape.go")
}

func TestALongOutlineLosesItsDeepestLevelFirst(t *testing.T) {
	need(t, "vtsls")
	newProject(t, rig.Files{"a.ts": "function first() { const a = 1, b = 2; }\nfunction last() {}\n"}).connect("lsp: {maxSymbols: 3}").
		call("lsp_symbols", rig.Args{"file_path": "a.ts"}, "a 1:26 (in first)\n  function last 2:10\n  … 1 more symbol")
}

func TestMovingAScriptRewritesItsImports(t *testing.T) {
	for _, server := range []string{"vtsls", "typescript-language-server", "typescript"} {
		t.Run(server, func(t *testing.T) {
			need(t, server)
			before := rig.Files{
				"tsconfig.json": "{}", "base.ts": "export const one = 1;\n",
				"lib.ts": "import { one } from \"./base\";\nexport const two = one + 1;\n",
				"use.ts": "import { two } from \"./lib\";\r\nexport const four = two * 2;\r\n",
			}
			a := newProject(t, before).connect(only(server))
			a.call("lsp_move_file", rig.Args{"file_path": "lib.ts", "new_path": "deep/math.ts", "dry_run": true}, "nothing was written", "./deep/math")
			a.wantOnly(before)
			a.call("lsp_move_file", rig.Args{"file_path": "lib.ts", "new_path": "deep/math.ts"}, "moved lib.ts to deep/math.ts")
			a.call("lsp_move_file", rig.Args{"file_path": "deep", "new_path": "deeper"})
			a.wantFile("use.ts", strings.Replace(before["use.ts"], "./lib", "./deeper/math", 1))
			a.wantFile("deeper/math.ts", strings.Replace(before["lib.ts"], "./base", "../base", 1))
			a.call("lsp_diagnostics", nil, "nothing new")
		})
	}
}

func TestMovingARustModuleRenamesIt(t *testing.T) {
	need(t, "rust-analyzer")
	a := newProject(t, rig.Files{
		"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "mod old;\npub use old::f;\n", "src/old.rs": "pub fn f() {}\n",
	}).connect("")
	a.call("lsp_move_file", rig.Args{"file_path": "src/old.rs", "new_path": "src/new.rs"})
	a.wantFile("src/lib.rs", "mod new;\npub use new::f;\n")
	a.diagnose("src/lib.rs", "no diagnostics")
	a.call("lsp_move_file", rig.Args{"file_path": "src/new.rs", "new_path": "src/deep/new.rs"}, "imports were not rewritten")
}

func TestAMoveSaysWhenImportsAreNotRewritten(t *testing.T) {
	a := goProject(t, shapesInGo).connect("")
	a.fail("lsp_move_file", rig.Args{"file_path": "shape.go", "new_path": "go.mod"}, "INVALID_ARGUMENT", "already exists")
	a.fail("lsp_move_file", rig.Args{"file_path": "shape.go", "new_path": "../shape.go"}, "FS_SANDBOX_DENIED")
	a.fail("lsp_move_file", rig.Args{"file_path": "use", "new_path": "use/inner"}, "INVALID_ARGUMENT", "into itself")
	a.call("lsp_move_file", rig.Args{"file_path": "shape.go", "new_path": "shapes/"}, "imports were not rewritten: gopls does not")
	a.wantFile("shapes/shape.go", shapesInGo["shape.go"])
	a.call("lsp_diagnostics", nil, "new: ", "use/use.go")
}
