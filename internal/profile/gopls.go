package profile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"golang.org/x/mod/modfile"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
)

var gopls = &Profile{
	Name:       "gopls",
	Command:    "gopls",
	ServerInfo: "gopls",
	Install:    Install{Go: "golang.org/x/tools/gopls@v0.23.0"},
	Extensions: extensions("go", ".go"),
	Roots:      []Marker{{Names: []string{"go.work"}}, {Names: []string{"go.mod"}}},
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.Configuration = object{"gopls": object{
			"symbolScope":  "workspace",
			"linksInHover": false,
			// By default it checks the whole workspace a second after each change,
			// for pushes that we do not use.
			"diagnosticsDelay": "24h",
		}}
		return nil
	},
	Rules: mirror.Rules{
		Related: []string{"go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt", "*.s", "*.c", "*.h"},
		Breaks:  position.BreaksLF,
	},
	HiddenActions: []string{
		"source.doc", "source.assembly", "source.freesymbols", "source.splitPackage", "source.toggleCompilerOptDetails",
		"source.test", "gopls.doc.features",
	},
	EditCommands: []string{
		"gopls.add_import", "gopls.add_test", "gopls.apply_fix", "gopls.change_signature",
		"gopls.extract_to_new_file", "gopls.modify_tags", "gopls.move_type",
	},
	SweepsClosed: true,
	ReadsClosed:  true,
	Previews:     always,
	Strategy: func(s *Server) Strategy {
		return &goplsStrategy{wholeProject: wholeProject{puller{s}}, loads: newGoplsLoads(s), created: map[string]struct{}{}}
	},
}

// maxLoadedOneByOne is about where a fresh start is quicker.
const maxLoadedOneByOne = 32

// goplsStrategy pulls: gopls answers a pull only after loading, with its
// analyzers' findings, whether or not it has announced the capability. Its
// pushes come in two phases under one version, and are never used as proof.
type goplsStrategy struct {
	wholeProject
	loads                       *goplsLoads
	modulesRead, modulesChanged atomic.Bool

	mu sync.Mutex
	// created are the files that gopls may not have loaded.
	created map[string]struct{}
	// otherBuilds lists the files that it does not check; nil if that may have changed.
	otherBuilds []string
}

// Observe gives up on a gopls whose go command was killed: it would carry on with
// the packages that it has, and call the rest missing.
func (g *goplsStrategy) Observe(method string, params []byte) {
	if method != protocol.MethodWindowLogMessage {
		return
	}
	g.loads.observe(params)
	if bytes.Contains(params, []byte("signal: killed")) {
		g.Abandon(errors.New("a go command that it ran was killed"))
	}
}

func (g *goplsStrategy) Changed(changes []mirror.Change) {
	g.loads.changed(changes)
	if slices.ContainsFunc(changes, func(c mirror.Change) bool { return isModuleFile(c.Path) }) {
		g.modulesRead.Store(false)
		g.modulesChanged.Store(true)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, change := range changes {
		switch {
		case change.Op == watch.Created && g.Mirror.IsSource(change.Path):
			g.created[change.Path], g.otherBuilds = struct{}{}, nil
		case change.Op == watch.Deleted:
			delete(g.created, change.Path)
			g.otherBuilds = nil
		}
	}
}

func (g *goplsStrategy) Mend(refusal *lspclient.Refusal) bool { return g.loads.mend(refusal) }

// loadCreated must precede any request about the whole project: gopls loads a new
// package only when asked about one of its files, and leaves it out until then.
func (g *goplsStrategy) loadCreated(ctx context.Context) error {
	g.mu.Lock()
	created := slices.Collect(maps.Keys(g.created))
	g.mu.Unlock()
	if len(created) > maxLoadedOneByOne {
		return fmt.Errorf("%w: %d files are new", mirror.ErrStale, len(created))
	}
	for _, path := range created {
		_, err := g.Pull(ctx, uri.File(path))
		if _, refused := errors.AsType[*lspclient.Refusal](err); err != nil && !refused {
			return err
		}
		g.mu.Lock()
		delete(g.created, path)
		g.mu.Unlock()
	}
	return nil
}

func (g *goplsStrategy) Index(ctx context.Context, _ *mirror.Visit, _ string) (string, error) {
	return "", g.loadCreated(ctx)
}

func isModuleFile(path string) bool {
	return filepath.Base(path) == "go.mod" || filepath.Base(path) == "go.work"
}

// Settle follows the modules that "use" and "replace" lines find on disk.
func (g *goplsStrategy) Settle(ctx context.Context) error {
	if g.modulesRead.Swap(true) {
		return nil
	}
	err := g.Mirror.Follow(ctx, g.localModules(ctx))
	if err != nil {
		g.modulesRead.Store(false)
	}
	return err
}

func (g *goplsStrategy) localModules(ctx context.Context) []string {
	var folders []string
	add := func(base, path string) {
		if modfile.IsDirectoryPath(path) {
			if !filepath.IsAbs(path) {
				path = filepath.Join(base, path)
			}
			folders = append(folders, path)
		}
	}
	// A file that is missing or broken names no folders; gopls reports it.
	read := func(dir, name string) []byte {
		content, _ := g.Env.ReadFile(ctx, filepath.Join(dir, name), 1<<20)
		return content
	}
	modules := []string{g.Root}
	if work, err := modfile.ParseWork("go.work", read(g.Root, "go.work"), nil); err == nil {
		for _, use := range work.Use {
			add(g.Root, use.Path)
		}
		modules = append(modules, folders...)
		for _, replace := range work.Replace {
			add(g.Root, replace.New.Path)
		}
	}
	for _, dir := range modules {
		if module, err := modfile.Parse("go.mod", read(dir, "go.mod"), nil); err == nil {
			for _, replace := range module.Replace {
				add(dir, replace.New.Path)
			}
		}
	}
	return folders
}

func (g *goplsStrategy) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	if strings.Contains(d.Text.Text, "//go:embed ") && g.Mirror.Reshaped(filepath.Dir(d.Path)) {
		// It matches these patterns only when it loads the package.
		return Report{}, fmt.Errorf("%w: files that %s may embed have come or gone", mirror.ErrStale, g.name(d.Path))
	}
	mended := g.loads.mended.Load()
	diagnostics, err := g.Pull(ctx, d.URI)
	if g.loads.mended.Load() != mended && ctx.Err() == nil {
		return g.Diagnose(ctx, v, d)
	}
	if refusal, ok := errors.AsType[*lspclient.Refusal](err); ok && strings.Contains(refusal.Message, "no package metadata") {
		if d.Version == 0 {
			// It loads the build for another system only for a file that is open.
			opened, err := v.Open(ctx, d.Path)
			if err != nil {
				return Report{}, err
			}
			return g.Diagnose(ctx, v, opened)
		}
		if g.modulesChanged.Load() {
			// It does not try such a file again when a broken go.mod is mended.
			return Report{}, fmt.Errorf("%w: go.mod or go.work changed", mirror.ErrStale)
		}
		return g.explainOrphan(ctx, d)
	}
	return confirmed(diagnostics), err
}

// diagnoseAll returns once gopls has pushed its final word on every package in
// the builds that hold these files.
func (g *goplsStrategy) diagnoseAll(ctx context.Context, files ...string) error {
	uris := make([]uri.URI, len(files))
	for i, path := range files {
		uris[i] = uri.File(path)
	}
	return g.Execute(ctx, nil, "gopls.diagnose_files", object{"Files": uris})
}

// explainOrphan says why a file belongs to no package. Only a push has the cause.
func (g *goplsStrategy) explainOrphan(ctx context.Context, d *mirror.Document) (Report, error) {
	err := g.diagnoseAll(ctx, d.Path)
	if _, refused := errors.AsType[*lspclient.Refusal](err); err != nil && !refused {
		return Report{}, err
	}
	for _, path := range g.FilesWithErrors() {
		if isModuleFile(path) {
			return notChecked(g.name(path) + ": " + firstLine(string(g.Pushed(path).Diagnostics[0].Message))), nil
		}
	}
	if hasBuildConstraint(d.Text.Text) {
		return notChecked("excluded by build tags"), nil
	}
	return notChecked("the go command finds no package that holds it"), nil
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
