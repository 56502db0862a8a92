package profile

import (
	"context"
	"errors"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// maxOtherBuildFiles bounds the files outside the build that one rename looks
// into, since gopls loads another build for them.
const maxOtherBuildFiles = 50

// Rename adds what gopls leaves out. It renames within one build, so it misses
// uses in files for other systems and in other modules; but it can say what each
// identifier in such a file refers to.
func (g *goplsStrategy) Rename(ctx context.Context, v *mirror.Visit, r Rename) (lspclient.WorkspaceEdit, []string, error) {
	if err := g.loadCreated(ctx); err != nil {
		return lspclient.WorkspaceEdit{}, nil, err
	}
	edit, err := g.requestRename(ctx, r)
	if err != nil || len(edit.Steps()) == 0 || isLocal(r) {
		return edit, nil, err
	}
	inside, outside, err := g.mentions(ctx, r.OldName)
	if err != nil {
		return edit, nil, err
	}
	isPackage := slices.ContainsFunc(edit.Steps(), func(step lspclient.Step) bool { return step.Kind == "rename" })
	others := slices.DeleteFunc(untouched(slices.Concat(inside, outside), edit), func(path string) bool {
		private := !isPackage && !token.IsExported(r.OldName) && filepath.Dir(path) != filepath.Dir(r.Document.Path)
		return private || ignoredByGo(paths.Relative(g.Surroundings, path)) || g.inSameBuild(ctx, path, r.Document.Path)
	})
	if len(others) > maxOtherBuildFiles || isPackage {
		return edit, others, nil
	}
	steps := edit.Steps()
	var added []lspclient.Step
	var unseen []string
	for _, d := range openAll(ctx, v, others) {
		edits, complete, err := g.usesIn(ctx, d, r, steps, others)
		if err != nil {
			return edit, nil, err
		}
		added = append(added, lspclient.EditOf(d.Path, edits))
		if !complete {
			unseen = append(unseen, d.Path)
		}
	}
	// Ours go first: gopls's own steps may move these files.
	return lspclient.WorkspaceEdit{DocumentChanges: append(added, steps...)}, unseen, nil
}

// Reach names the files outside the default build, whose uses gopls leaves out.
func (g *goplsStrategy) Reach(ctx context.Context, _ *mirror.Visit, name string, uses bool) ([]string, error) {
	if !uses {
		return nil, nil
	}
	if err := g.loadCreated(ctx); err != nil {
		return nil, err
	}
	inside, outside, err := g.mentions(ctx, name)
	inside = slices.DeleteFunc(inside, func(path string) bool {
		return ignoredByGo(paths.Relative(g.Surroundings, path)) || g.inDefaultBuild(ctx, path)
	})
	return append(inside, outside...), err
}

// usesIn renames the identifiers in d that refer to something that steps rename.
// It is not complete if one cannot be resolved, or is a twin declared for
// another build.
func (g *goplsStrategy) usesIn(ctx context.Context, d *mirror.Document, r Rename, steps []lspclient.Step, others []string) (edits []lspclient.TextEdit, complete bool, err error) {
	complete = true
	file, names := identifiersNamed(d, r.OldName)
	for _, name := range names {
		if declaredLocally(file, name) {
			continue
		}
		offset := int(name.Pos() - file.FileStart)
		var targets lspclient.Locations
		err := g.Request(ctx, protocol.MethodTextDocumentDefinition, at(d, offset), &targets)
		if _, refused := errors.AsType[*lspclient.Refusal](err); err != nil && !refused {
			return nil, false, err
		}
		switch {
		case len(targets) == 0 || slices.Contains(others, string(targets[0].File)):
			complete = false
		case renames(steps, targets[0]):
			span := lspclient.RangeOf(d.ServerRange(mirror.Span{Start: offset, End: offset + len(r.OldName)}))
			edits = append(edits, lspclient.TextEdit{Range: &span, NewText: &r.NewName})
		}
	}
	return edits, complete, nil
}

func identifiersNamed(d *mirror.Document, name string) (*ast.File, []*ast.Ident) {
	file, _ := parser.ParseFile(token.NewFileSet(), "", d.Text.Text, 0) // a partial tree will do
	var found []*ast.Ident
	for node := range ast.Preorder(file) {
		if ident, ok := node.(*ast.Ident); ok && ident.Name == name {
			found = append(found, ident)
		}
	}
	return file, found
}

// declaredLocally reports whether a name is declared inside a function.
func declaredLocally(file *ast.File, name *ast.Ident) bool {
	return name.Obj != nil && slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
		function, ok := decl.(*ast.FuncDecl)
		return ok && function.Name.Pos() != name.Obj.Pos() && function.Pos() <= name.Obj.Pos() && name.Obj.Pos() < function.End()
	})
}

func isLocal(r Rename) bool {
	file, names := identifiersNamed(r.Document, r.OldName)
	pos := file.FileStart + token.Pos(r.Offset)
	return slices.ContainsFunc(names, func(name *ast.Ident) bool {
		return name.Pos() <= pos && pos <= name.End() && declaredLocally(file, name)
	})
}

// inSameBuild reports whether gopls surely saw path when it renamed in origin.
func (g *goplsStrategy) inSameBuild(ctx context.Context, path, origin string) bool {
	return g.moduleOf(ctx, path) == g.moduleOf(ctx, origin) && g.inDefaultBuild(ctx, path) && g.inDefaultBuild(ctx, origin)
}

// moduleOf returns the folder of a file's go.work, or else of its go.mod.
func (g *goplsStrategy) moduleOf(ctx context.Context, path string) string {
	for _, marker := range []string{"go.work", "go.mod"} {
		for dir := range paths.Upward(filepath.Dir(path)) {
			if env.Exists(ctx, g.Env, filepath.Join(dir, marker)) {
				return dir
			}
		}
	}
	return ""
}

func (g *goplsStrategy) inDefaultBuild(ctx context.Context, path string) bool {
	text, err := g.Mirror.Read(ctx, path)
	if err != nil {
		return false
	}
	target := build.Default
	target.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text.Text)), nil }
	matches, _ := target.MatchFile(filepath.Split(path))
	return matches
}

func ignoredByGo(relative string) bool {
	return slices.ContainsFunc(strings.Split(relative, "/"), func(name string) bool {
		return name == "testdata" || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
	})
}

func hasBuildConstraint(text string) bool {
	header, _, _ := strings.Cut(text, "\npackage ")
	return strings.Contains(header, "//go:build ")
}
