package lsproute

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/install"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// projectBins are where projects keep executables of their own.
var projectBins = []string{"node_modules/.bin", ".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts"}

// Command is how to start a target.
type Command struct {
	Executable string
	// Variables has a PATH that holds the project's executables if it is
	// trusted, and none of them if it is not: servers run what they find there.
	Variables env.Variables
}

// Locate finds a target's executable: in the project if that is trusted, then on
// the PATH, then where "toolkeeper install", go and cargo put programs.
func (t Target) Locate(ctx context.Context, e env.Environment) (Command, error) {
	variables := e.Variables()
	for name, value := range t.Env {
		variables = variables.With(name, value)
	}
	home := variables.Home()
	guarded := t.guardedFolder(home)
	forbidden := func(path string) bool {
		return guarded != "" && paths.Within(guarded, path) && !paths.Within(e.CacheDir(), path)
	}

	// A relative entry would be resolved in the project, where the server runs.
	search := slices.DeleteFunc(filepath.SplitList(variables.Get("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	if t.Trusted {
		search = append(t.projectBins(ctx, e), search...)
	}
	path := strings.Join(slices.DeleteFunc(slices.Clone(search), forbidden), string(filepath.ListSeparator))
	if t.Profile != nil {
		search = append(search, install.BinDir(e.CacheDir(), t.Profile))
	}
	if home != "" {
		search = append(search, cmp.Or(variables.Get("GOBIN"), filepath.Join(home, "go", "bin")), filepath.Join(home, ".cargo", "bin"))
	}

	refused := ""
	for executable := range t.executables(ctx, e, search) {
		if resolved, _ := e.RealPath(ctx, executable); !forbidden(executable) && !forbidden(resolved) {
			return Command{Executable: executable, Variables: variables.With("PATH", path)}, nil
		}
		refused = executable
	}
	for executable := range t.executables(ctx, e, t.projectBins(ctx, e)) {
		refused = executable
	}
	return Command{}, t.notFound(refused)
}

// guardedFolder returns the folder whose executables may not run, or "". A home
// folder is no project, and is full of the user's own tools.
func (t Target) guardedFolder(home string) string {
	switch {
	case t.Trusted:
		return ""
	case !paths.Within(t.Root, t.Workspace) && !IsHomeOrAbove(home, t.Workspace):
		return t.Workspace
	case !IsHomeOrAbove(home, t.Root):
		return t.Root
	}
	return ""
}

func (t Target) projectBins(ctx context.Context, e env.Environment) []string {
	var dirs []string
	for dir := range paths.Upward(t.Root) {
		if !paths.Within(t.Surroundings, dir) {
			break
		}
		for _, bin := range projectBins {
			if bin = filepath.Join(dir, bin); env.Exists(ctx, e, bin) {
				dirs = append(dirs, bin)
			}
		}
	}
	return dirs
}

func (t Target) executables(ctx context.Context, e env.Environment, dirs []string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for _, dir := range dirs {
			executable, found := e.LookPath(t.Command, []string{dir})
			if found && (t.Profile == nil || t.Profile.Accepts == nil || t.Profile.Accepts(ctx, e, executable)) && !yield(executable) {
				return
			}
		}
	}
}

func (t Target) notFound(refused string) error {
	remedy := "install it, or correct lsp.servers." + t.ID + ".command in the configuration"
	if t.Profile != nil && t.Command == t.Profile.Command {
		remedy = "install it with: " + install.Advice(t.Profile)
	}
	if refused != "" {
		return messages.LSPCommandNotFound.Errorf("%s is inside the workspace, which is not trusted; pass --trust or list the folder under trustedWorkspaces, or else %s",
			paths.Relative(t.Workspace, refused), remedy)
	}
	return messages.LSPCommandNotFound.Errorf("%s was not found; %s", t.Command, remedy)
}
