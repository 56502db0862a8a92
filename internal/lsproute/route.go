package lsproute

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Target is a server in a project: one process.
type Target struct {
	*Server
	Root string
	// Surroundings is the folder to watch: the workspace or a worktree in it,
	// unless the project is not inside it or it is a whole home folder.
	Surroundings string
	Workspace    string
	// Trusted says whether the project's own executables may run.
	Trusted bool
}

// Router routes one caller's files. It remembers what it has seen of the disk,
// so it serves one call, on one goroutine.
type Router struct {
	table  *Table
	env    env.Environment
	caller *messages.Caller
	home   string
	exists map[string]bool
	found  map[Target]bool
}

// Router returns a router for one call.
func (t *Table) Router(e env.Environment, caller *messages.Caller) *Router {
	return &Router{table: t, env: e, caller: caller, home: e.Variables().Home(), exists: map[string]bool{}, found: map[Target]bool{}}
}

// Route returns the servers for a file: the main one first, then companions.
// The main one may turn out not to be installed; companions are.
func (r *Router) Route(ctx context.Context, path string) ([]Target, error) {
	if s := r.configured(ctx, path); s != nil {
		return []Target{r.target(ctx, s, path)}, nil
	}
	var mains, companions []Target
	for _, s := range r.table.servers {
		if _, handles := s.Language(path); s.exclusive || !handles {
			continue
		}
		if !s.Companion {
			mains = append(mains, Target{Server: s})
		} else if len(s.ProjectMarkers) == 0 || r.nearest(ctx, path, s.ProjectMarkers, "") != "" {
			companions = append(companions, r.target(ctx, s, path))
		}
	}
	if len(mains) == 0 && len(companions) == 0 {
		return nil, r.noServer(path)
	}
	if len(mains) == 0 {
		return companions, nil
	}
	companions = slices.DeleteFunc(companions, func(t Target) bool { return !t.chosen && !r.installed(ctx, t) })
	return append([]Target{r.firstInstalled(ctx, mains, path)}, companions...), nil
}

func (r *Router) firstInstalled(ctx context.Context, candidates []Target, path string) Target {
	for _, candidate := range candidates {
		if t := r.target(ctx, candidate.Server, path); len(candidates) == 1 || t.chosen || r.installed(ctx, t) {
			return t
		}
	}
	return r.target(ctx, candidates[0].Server, path)
}

// Suggest returns why a companion for this file is not there, since it may do
// what the main server cannot. If none is missing, it returns fallback.
func (r *Router) Suggest(ctx context.Context, path string, fallback error) error {
	for _, s := range r.table.servers {
		if _, handles := s.Language(path); handles && s.Companion && len(s.ProjectMarkers) == 0 {
			if _, err := r.target(ctx, s, path).Locate(ctx, r.env); err != nil {
				return messages.LSPUnsupported.Errorf("%s, and %s", messages.AsError(fallback).GetMessage(), messages.AsError(err).GetMessage())
			}
		}
	}
	return fallback
}

// installed reports whether a target's executable can be found and may run.
func (r *Router) installed(ctx context.Context, t Target) bool {
	installed, known := r.found[t]
	if !known {
		_, err := t.Locate(ctx, r.env)
		installed = err == nil
		r.found[t] = installed
	}
	return installed
}

// configured applies the routing keys, in file order within each pass: globs,
// then the nearest project marker, then the extension.
func (r *Router) configured(ctx context.Context, path string) *Server {
	var byExtension []*Server
	for _, s := range r.table.servers {
		if !s.exclusive {
			continue
		}
		if slices.ContainsFunc(s.FileGlobs, func(glob string) bool { return r.matches(glob, path) }) {
			return s
		}
		if _, handles := s.Language(path); handles {
			byExtension = append(byExtension, s)
		}
	}
	if len(byExtension) == 0 {
		return nil
	}
	for _, dir := range r.folders(ctx, path) {
		for _, s := range byExtension {
			if r.holds(ctx, dir, s.ProjectMarkers, "") {
				return s
			}
		}
	}
	return byExtension[0]
}

// matches tries a glob on the absolute path, and on the one that results show.
func (r *Router) matches(glob, path string) bool {
	return doublestar.MatchUnvalidated(glob, filepath.ToSlash(path)) ||
		doublestar.MatchUnvalidated(glob, paths.Relative(r.caller.GetWorkspace(), path))
}

func (r *Router) noServer(path string) error {
	name := paths.Relative(r.caller.GetWorkspace(), path)
	for _, s := range r.table.servers {
		if _, handles := s.Language(path); handles {
			return messages.LSPNoServer.Errorf("no language server handles %s; %s would, in a project with %s", name, s.ID, s.ProjectMarkers[0])
		}
	}
	return messages.LSPNoServer.Errorf("no language server handles %s; there are servers for %s, and lsp.servers in the configuration adds others",
		name, strings.Join(r.table.Extensions(), " "))
}

func (r *Router) target(ctx context.Context, s *Server, path string) Target {
	workspace := r.caller.GetWorkspace()
	t := Target{Server: s, Root: r.root(ctx, s, path), Workspace: workspace}
	t.Surroundings = t.Root
	if paths.Within(workspace, t.Root) && !r.isHomeOrAbove(workspace) {
		t.Surroundings = workspace
		folders := r.folders(ctx, path)
		if top := folders[len(folders)-1]; top != workspace && paths.Within(workspace, top) && env.IsWorktree(ctx, r.env, top) {
			t.Surroundings = top
		}
	}
	t.Trusted = r.caller.GetTrusted() && (paths.Within(workspace, t.Root) || paths.Within(t.Root, workspace))
	return t
}
