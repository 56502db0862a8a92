package profile

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// Sweep has the compiler's errors for every package. Analyzers, which cost as
// much again, run only for those with an open file.
func (g *goplsStrategy) Sweep(ctx context.Context, _ *mirror.Visit, changed []string) (map[string][]lspclient.Diagnostic, string, error) {
	if err := g.loadCreated(ctx); err != nil {
		return nil, "", err
	}
	if err := g.diagnoseAll(ctx, changed...); err != nil {
		return nil, "", err
	}
	missed, err := g.missedBy(ctx, changed)
	if err != nil || len(missed) == 0 {
		return g.pushed(), "", err
	}
	gap := g.name(missed[0])
	if len(missed) > 1 {
		gap += fmt.Sprintf(" and %d more", len(missed)-1)
	}
	return g.pushed(), gap + ", for other systems, build tags or modules", nil
}

// missedBy returns the files outside the build that share or import a changed package.
func (g *goplsStrategy) missedBy(ctx context.Context, changed []string) ([]string, error) {
	g.mu.Lock()
	others := g.otherBuilds
	g.mu.Unlock()
	if others == nil {
		all, err := g.Env.Find(ctx, env.Query{Folder: g.Surroundings, Extensions: g.Extensions})
		if err != nil {
			return nil, err
		}
		modules, own := map[string]string{}, g.moduleOf(ctx, filepath.Join(g.Root, "go.mod"))
		others = slices.DeleteFunc(append([]string{}, all...), func(path string) bool {
			if ignoredByGo(paths.Relative(g.Surroundings, path)) {
				return true
			}
			if _, known := modules[filepath.Dir(path)]; !known {
				modules[filepath.Dir(path)] = g.moduleOf(ctx, path)
			}
			return modules[filepath.Dir(path)] == own && g.inDefaultBuild(ctx, path)
		})
		g.mu.Lock()
		g.otherBuilds = others
		g.mu.Unlock()
	}
	imports := map[string]string{} // by folder
	for _, path := range changed {
		imports[filepath.Dir(path)] = `"` + g.importPath(ctx, filepath.Dir(path)) + `"`
	}
	return slices.DeleteFunc(slices.Clone(others), func(path string) bool {
		if imports[filepath.Dir(path)] != "" {
			return slices.Contains(changed, path)
		}
		content, _ := g.Env.ReadFile(ctx, path, 1<<20) // what cannot be read imports nothing
		for _, quoted := range imports {
			if strings.Contains(string(content), quoted) {
				return false
			}
		}
		return true
	}), nil
}

func (g *goplsStrategy) importPath(ctx context.Context, folder string) string {
	for dir := range paths.Upward(folder) {
		if content, err := g.Env.ReadFile(ctx, filepath.Join(dir, "go.mod"), 1<<20); err == nil {
			return path.Join(modfile.ModulePath(content), paths.Relative(dir, folder))
		}
	}
	return folder
}
