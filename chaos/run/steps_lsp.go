//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/chaos"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// language has a file that uses what another declares. NAME in its texts stands for that.
type language struct {
	settings         rig.Files
	user, declarer   string
	use, declaration string
	// brokenUse is for a server that looks at one file at a time. For others, the declaration goes.
	brokenUse string
	// untidy is the declaration before formatting, and importing before imports are organised.
	untidy, importing string
	// importsFiles is set if a move rewrites the user.
	importsFiles bool
}

var (
	golang = &language{
		settings: rig.Files{"go.mod": "module m\n\ngo 1.22\n"}, user: "a.go", declarer: "b.go",
		use: "package w\n\nvar V = NAME()\n", declaration: "package w\n\nfunc NAME() int { return 1 }\n",
		untidy: "package w\n\nfunc   NAME( ) int {return 1}\n", importing: "package w\n\nimport \"unsafe\"\n\nfunc NAME() int { return 1 }\n",
	}
	typescript = &language{
		settings: rig.Files{"tsconfig.json": `{"compilerOptions": {"lib": ["es5"], "types": []}}`}, user: "a.ts", declarer: "b.ts",
		use: "import * as b from './b'\nexport const v = b.NAME()\n", declaration: "export function NAME() { return 1 }\n",
		untidy: "export   function NAME( ) {return 1}\n", importing: "import { v } from './a'\nexport function NAME() { return 1 }\n",
		importsFiles: true,
	}
)

// plain is the language of the peer's server.
func plain(extension string) *language {
	return &language{
		user: "a" + extension, declarer: "b" + extension, use: "use NAME\n", brokenUse: "use BADNAME\n",
		declaration: "declare\n  NAME\n", untidy: "declare\n     NAME\n",
	}
}

var (
	realServerSteps  = []step{{6, diagnose}, {1, diagnoseChanges}, {3, rename}, {1, format}, {1, organise}, {1, outline}, {1, navigate}, {1, hover}, {1, move}}
	plainServerSteps = []step{{4, diagnose}, {3, rename}, {1, format}}
	findProblem      = step{1, func(w *worker, token string) { w.check(token, token, true) }}
)

func named(text, name string) string { return strings.ReplaceAll(text, "NAME", name) }

// declare writes only the files that change.
func (w *worker) declare(name, use, declaration string) {
	changed := rig.Files{}
	for file, text := range map[string]string{w.language.user: use, w.language.declarer: declaration} {
		if text = named(text, name); w.read(file) != text {
			changed[file] = text
		}
	}
	w.declared = name
	w.save(changed)
}

func (w *worker) declareSoundly(name string) { w.declare(name, w.language.use, w.language.declaration) }

func (w *worker) declareWrongly(name string) {
	if l := w.language; l.brokenUse != "" {
		w.declare(name, l.brokenUse, l.declaration)
	} else {
		w.declare(name, l.use, named(l.declaration, "Other"))
	}
}

// diagnose often keeps the name, so that only the file that is not asked about changes.
func diagnose(w *worker, token string) {
	name := token
	if w.declared != "" && w.random.IntN(2) == 0 {
		name = w.declared
	}
	w.check(token, name, w.random.IntN(2) == 0)
}

func (w *worker) check(token, name string, broken bool) {
	c := chaos.Call{Tool: "lsp_diagnostics", Token: token, Want: name}
	if broken {
		w.declareWrongly(name)
	} else {
		w.declareSoundly(name)
		c.Want = "clean"
	}
	w.call(c, rig.Args{"file_path": w.path(w.language.user)}, w.verdict())
}

// diagnoseChanges first makes sure that the session has begun, which in the harness takes a call.
func diagnoseChanges(w *worker, token string) {
	if first := w.token(); w.outline(first).Code == "" {
		w.declareWrongly(token)
		w.call(chaos.Call{Tool: "lsp_diagnostics", Token: token, Want: token}, rig.Args{}, w.verdict())
	}
}

func (w *worker) verdict() reading {
	return decoded(func(result *messages.DiagnosticsResult) (string, bool) {
		for _, file := range result.GetFiles() {
			if file.GetPath() != w.path(w.language.user) {
				continue
			}
			said := "clean"
			for _, d := range file.GetDiagnostics() {
				said, _ = tokens(reply{text: said + " " + d.GetMessage()})
			}
			return said, file.GetStatus() == messages.StatusConfirmed
		}
		return "nothing about it", len(result.GetCoverage().GetGaps()) == 0
	})
}

func outline(w *worker, token string) { w.outline(token) }

func (w *worker) outline(token string) chaos.Call {
	w.declareSoundly(token)
	return w.call(chaos.Call{Tool: "lsp_symbols", Token: token, Want: token}, rig.Args{"file_path": w.path(w.language.declarer)}, tokens)
}

func navigate(w *worker, token string) {
	w.declareSoundly(token)
	w.call(chaos.Call{Tool: "lsp_navigate", Token: token, Want: w.path(w.language.declarer) + " " + token + " "},
		rig.Args{"file_path": w.path(w.language.user), "symbol": token, "to": "definition"},
		decoded(func(result *messages.NavigateResult) (got string, _ bool) {
			for _, place := range result.GetLocations() {
				got += place.GetPath() + " " + tokenPattern.FindString(place.GetSource()) + " "
			}
			return got, true
		}))
}

func hover(w *worker, token string) {
	w.declareSoundly(token)
	w.call(chaos.Call{Tool: "lsp_hover", Token: token, Want: token}, rig.Args{"file_path": w.path(w.language.user), "symbol": token},
		decoded(func(result *messages.HoverResult) (string, bool) { return tokens(reply{text: result.GetText()}) }))
}

func rename(w *worker, token string) {
	l, old := w.language, w.token()
	w.declareSoundly(old)
	rival := w.rival(old)
	w.write("lsp_rename", token, rig.Args{"file_path": w.path(l.declarer), "symbol": old, "new_name": token}, func() []bool {
		addition, declared := rival(), w.read(l.declarer) == named(l.declaration, token)
		switch used := w.read(l.user); {
		case addition == "":
			return []bool{declared, used == named(l.use, token)}
		case used == named(l.use, old)+addition: // the rival came last, or the edit gave way
			return []bool{declared}
		case used == named(l.use, token)+addition:
			return []bool{declared, true}
		}
		return []bool{true, false} // the rival's write is lost
	})
}

// rival saves the user as an editor would, at any moment of an edit, if the lane has
// that fault. What it returns waits for that, and gives the text that was added.
func (w *worker) rival(name string) (wait func() string) {
	if !w.rivalled.Load() {
		return func() string { return "" }
	}
	const addition = "\n// saved meanwhile\n"
	delay, draft := time.Duration(w.random.ExpFloat64()*float64(3*time.Millisecond)), "draft"
	w.save(rig.Files{draft: named(w.language.use, name) + addition})
	var saving sync.WaitGroup
	var err error
	saving.Go(func() {
		pause(context.Background(), delay)
		err = os.Rename(w.onDisk(draft), w.onDisk(w.language.user))
	})
	return func() string {
		saving.Wait()
		w.note(err)
		return addition
	}
}

func format(w *worker, token string) {
	w.mend("lsp_format", token, w.language.untidy, rig.Args{})
}

func organise(w *worker, token string) {
	w.mend("lsp_code_action", token, w.language.importing, rig.Args{"kind": "source.organizeImports", "apply": "Organize Imports"})
}

// mend has a tool turn a flawed declaration into the sound one.
func (w *worker) mend(tool, token, flawed string, arguments rig.Args) {
	l := w.language
	w.declare(token, l.use, flawed)
	arguments["file_path"] = w.path(l.declarer)
	w.write(tool, token, arguments, func() []bool {
		now := w.read(l.declarer)
		return []bool{now != named(flawed, token), now == named(l.declaration, token)}
	})
}

func move(w *worker, token string) {
	l := w.language
	moved := "moved" + filepath.Ext(l.declarer)
	w.declareSoundly(token)
	w.write("lsp_move_file", token, rig.Args{"file_path": w.path(l.declarer), "new_path": w.path(moved)}, func() []bool {
		parts := []bool{w.read(l.declarer) == "", w.read(moved) == named(l.declaration, token)}
		if l.importsFiles {
			// With no server to be found, the file is moved alone and the result says so.
			alone := strings.Contains(w.said, "imports were not rewritten") && strings.Contains(w.said, "was not found")
			parts = append(parts, strings.Contains(w.read(l.user), "./moved") != alone)
		}
		return parts
	})
	w.remove(moved)
}
