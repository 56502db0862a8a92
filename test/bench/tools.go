package main

import (
	"context"
	"maps"
	"os"
	"path"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// toolCall is a tool of ours, and the one request at the heart of it.
type toolCall struct {
	measure, tool string
	args          rig.Args
	method        string
	params        object
	// want is in a right answer from either.
	want string
}

// toolCalls are all aimed at the use of the helper, in an ASCII line.
func toolCalls(w *workspace) []toolCall {
	text := string(must(os.ReadFile(w.path(w.own.path))))
	before := text[:strings.LastIndex(text, w.helper)]
	line, column := strings.Count(before, "\n"), len(before)-strings.LastIndexByte(before, '\n')-1
	theirs, ours := object{"line": line, "character": column}, object{"line": line + 1, "character": column + 1}
	place := func(more rig.Args) rig.Args { maps.Copy(more, ours); return more }
	dependency := path.Base(w.dependency.path)
	return []toolCall{
		{"format, dry run", "lsp_format", rig.Args{"dry_run": true}, "formatting", object{"options": object{"tabSize": 2, "insertSpaces": true}}, ""},
		{"rename, dry run", "lsp_rename", place(rig.Args{"new_name": "Renamed", "dry_run": true}), "rename", object{"position": theirs, "newName": "Renamed"}, "Renamed"},
		{"symbols", "lsp_symbols", rig.Args{}, "documentSymbol", object{}, "enchvalue"},
		{
			"code actions", "lsp_code_action", rig.Args{"range": object{"start": ours, "end": ours}},
			"codeAction", object{"range": object{"start": theirs, "end": theirs}, "context": object{"diagnostics": []any{}}}, "",
		},
		{"references", "lsp_navigate", place(rig.Args{"to": "references"}), "references", object{"position": theirs, "context": object{"includeDeclaration": true}}, dependency},
		{"hover", "lsp_hover", place(rig.Args{}), "hover", object{"position": theirs}, w.helper},
	}
}

// tools times the other tools with no edit between calls. The servers then
// answer from memory, which shows what we add at its largest.
func (b *bench) tools() {
	for _, p := range b.goAndTypeScript() {
		b.toolsOn(p)
	}
}

func (b *bench) toolsOn(p *project) {
	ours := b.oursOn(p, p.server)()
	defer ours.close()
	raw := b.rawOn(p, p.server)()
	defer raw.close()
	b.warmUp(ours, nil)
	b.warmUp(raw, nil)
	for _, c := range toolCalls(ours.workspace) {
		c.args["file_path"], c.params["textDocument"] = p.own.path, raw.raw.document(p.own.path)
		calls := []func(context.Context) (string, error){
			func(ctx context.Context) (string, error) { return ours.call(ctx, c.tool, c.args) },
			func(ctx context.Context) (string, error) {
				return raw.raw.request(ctx, "textDocument/"+c.method, c.params)
			},
		}
		measure := func(rounds int) []*samples {
			results := []*samples{{name: ours.name}, {name: raw.name}}
			inTurns(rounds, len(calls), func(i int) { b.once(results[i], calls[i], c.want) })
			return results
		}
		measure(1)
		results := measure(b.rounds * cyclesPerTurn)
		b.table.compare(c.measure, subject(p, p.server), results[0], results[1], goal{})
	}
}

func (b *bench) once(into *samples, call func(context.Context) (string, error), want string) {
	ctx, cancel := context.WithTimeout(b.ctx, callLimit)
	defer cancel()
	began := time.Now()
	answer, err := call(ctx)
	took := time.Since(began)
	check(b.ctx.Err())
	switch {
	case err != nil:
		into.fault("error", answer, err)
	case !strings.Contains(answer, want):
		into.fault("incomplete", answer, nil)
	default:
		into.times = append(into.times, took)
	}
}
