package dependents

import (
	"slices"
	"testing"
)

func TestAnImportThatCannotBeFollowedMayBeOfAnything(t *testing.T) {
	files := []File{
		{"/p/alias.ts", `import "core"`}, {"/p/link.ts", `import "./linked/a"`}, {"/p/beyond.ts", `import "./alias"`},
		{"/p/plain.ts", `import "react/jsx"; import "node:fs"; import "path"; import "./a.css"`},
	}
	got := Of([]File{{"/p/src/a.ts", "export {}"}}, files, func(_, name string) bool { return name == "react" })
	if want := []string{"/p/alias.ts", "/p/link.ts", "/p/beyond.ts"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOf(t *testing.T) {
	files := []File{
		{"/p/far.ts", `export * from "./near.js"`},
		{"/p/near.ts", "import {\n a } from './util'"},
		{"/p/util/index.ts", `export const a = require("./deep")`},
		{"/p/util/sibling.ts", `import("..")`},
		{"/p/util/deep.ts", "export {}"},
		{"/p/index.ts", "export {}"},
		{"/p/other/deep.ts", `export {} // deep`},
		{"/p/app.ts", `import { k } from "@scope/kit"`},
		{"/p/a.py", "from pkg import (\n    mod,\n)"},
		{"/p/b.py", "import a"},
		{"/p/c.py", "model = 1"},
	}
	for _, c := range []struct {
		changed File
		want    []string
	}{
		{File{Path: "/p/util/deep.ts"}, []string{"/p/util/index.ts", "/p/near.ts", "/p/far.ts"}},
		{File{"/p/kit/src/index.ts", "export {}"}, []string{"/p/app.ts"}},
		{File{"/p/index.ts", "export {}"}, []string{"/p/util/sibling.ts"}},
		{File{Path: "/p/pkg/mod.py"}, []string{"/p/a.py", "/p/b.py"}},
	} {
		if got := Of([]File{c.changed}, files, func(string, string) bool { return true }); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.changed.Path, got, c.want)
		}
	}
	if got := Of([]File{{"/p/globals.d.ts", "declare const version: string"}}, files, nil); len(got) != len(files) {
		t.Errorf("a global reaches only %v", got)
	}
}
