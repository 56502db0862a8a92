package pluginhost

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// route says where the sessions in a folder, and below it, run. The shim is given
// the same patterns, so the two cannot disagree about a folder.
type route struct {
	pattern *regexp.Regexp
	depth   int
	// to is the zero value for a distro's share, whose paths name their own scope.
	to config.ScopedFolder
	// chosen is set if the user has said how this distro folder is opened.
	chosen, onHost bool
}

const (
	slash = `[\\/]`
	// longForm is the \\?\ that Windows allows before a path.
	longForm = slash + slash + `\?` + slash
)

func sharePattern() string {
	return `^(?:` + longForm + anyCase("UNC") + `|` + slash + `)` + slash + anyCase("wsl") + `(?:\$|` + anyCase(".localhost") + `)` + slash
}

// anyCase is for the parts of a path in which case does not count. No flag would do, since it counts in others.
func anyCase(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); lower != upper {
			pattern.WriteString("(?:" + string(lower) + "|" + string(upper) + ")")
		} else {
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return pattern.String()
}

func routeBelow(folder string) route {
	folder = strings.TrimRight(paths.CleanWindows(folder), `\/`)
	pattern := `^` + regexp.QuoteMeta(folder) + `(?:/|$)`
	if distro, linux, inShare := paths.SplitWSL(folder); inShare {
		pattern = sharePattern() + anyCase(distro) + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(linux, "/")), "/", slash) + `(?:` + slash + `|$)`
	} else if paths.IsWindows(folder + `\`) {
		pattern = `^(?:` + longForm + `)?` + strings.ReplaceAll(anyCase(folder), `\\`, slash) + `(?:` + slash + `|$)`
	}
	return route{pattern: regexp.MustCompile(strings.ToValidUTF8(pattern, "\uFFFD")), depth: len(folder) + 1}
}

// routes has the deepest folder first.
type routes []route

func newRoutes(under *setup, choices map[string]bool) (all routes) {
	if !under.enabled(config.ShellRow) && !under.enabled(config.FSRow) {
		return nil
	}
	if under.mistaken(config.FoldersRow) != nil {
		// Any folder may be the one that the row means to confine.
		return routes{{pattern: regexp.MustCompile(``), to: config.ScopedFolder{Scope: "local"}}}
	}
	for _, f := range under.scopes.Folders {
		if resolved, err := filepath.EvalSymlinks(f.Folder); err == nil && !strings.HasPrefix(f.Folder, `\\`) {
			f.Folder = resolved
		}
		r := routeBelow(f.Folder)
		r.to = f
		all = append(all, r)
	}
	if under.enabled(config.AutoPresetRow) && under.enabled(config.PresetRow) {
		all = append(all, route{pattern: regexp.MustCompile(sharePattern())})
	}
	all.sort()
	opened := map[string]bool{}
	for _, folder := range under.scopes.WindowsWorkspaces {
		opened[paths.CleanWindows(folder)] = true
	}
	var chosen routes
	for _, some := range []map[string]bool{choices, opened} {
		for folder, onHost := range some {
			if p := all.place(folder); p.inDistro() {
				r := routeBelow(folder)
				r.to, r.chosen, r.onHost = p.to, true, onHost
				chosen = append(chosen, r)
			}
		}
	}
	all = append(chosen, all...)
	all.sort()
	return all
}

func (all routes) sort() {
	slices.SortStableFunc(all, func(a, b route) int { return b.depth - a.depth })
}

func (all routes) offer() (offered []*messages.ScopeRoute) {
	for _, r := range all {
		offered = append(offered, &messages.ScopeRoute{Pattern: r.pattern.String(), Scoped: !r.onHost && r.to.Scope != config.NoScope})
	}
	return offered
}

// place is a folder of the host's, with the route that it is on.
type place struct {
	route
	folder string
	// scope is where it belongs, even if it is opened on the host.
	scope string
}

func (all routes) place(folder string) place {
	for _, r := range all {
		if r.pattern.MatchString(folder) {
			p := place{route: r, folder: folder, scope: r.to.Scope}
			if distro, _, inShare := paths.SplitWSL(folder); inShare && p.scope == "" {
				p.scope = wsl.Scope(distro)
			}
			return p
		}
	}
	return place{folder: folder, scope: config.NoScope}
}

func (p place) scoped() bool { return p.scope != config.NoScope && !p.onHost }

func (p place) inDistro() bool {
	_, isWSL := wsl.DistroOf(p.scope)
	return isWSL
}

// caller leaves the distro of a share to the tree, which knows whether one is pinned.
func (p place) caller() *messages.Caller {
	if !p.scoped() {
		return &messages.Caller{Scope: config.NoScope, Workspace: p.folder}
	}
	return &messages.Caller{Scope: p.to.Scope, Workspace: p.inside(p.folder)}
}

// top is the highest folder on the same route.
func (p place) top() string {
	if distro, _, inShare := paths.SplitWSL(p.folder); inShare && p.to.Folder == "" {
		return paths.JoinWSL(distro, "/")
	}
	return p.to.Folder
}

// inside gives the scope's name for a path below a folder that has another name
// there. The tree translates Windows paths for a distro.
func (p place) inside(name string) string {
	if p.to.Path == "" || !filepath.IsAbs(name) || !paths.Within(p.to.Folder, name) {
		return name
	}
	return path.Join(p.to.Path, paths.Relative(p.to.Folder, name))
}

// named is inside for a path of the model's, who knows the scope's own names.
func (p place) named(name string) string {
	if p.to.Path != "" && paths.Within(p.to.Path, name) {
		return name
	}
	return p.inside(name)
}

// guardRows can hold a setting that confines a session.
var guardRows = []string{config.FoldersRow, config.ShellRow, config.FSRow, config.PresetRow, config.RoutingRow, config.SubprocessRow, config.AutoPresetRow}

// mistaken fails for a row with a mistake, even if its previous config is in
// effect: the edit may have been meant to forbid something.
func (s *setup) mistaken(rows ...string) error {
	for _, id := range rows {
		if given := rowNamed(s.request.GetRows(), id); given.GetConfigJson() != rowNamed(s.inEffect, id).GetConfigJson() {
			return messages.InvalidArgument.Errorf("nothing runs in this session until the user mends the %s row: %v", id, config.Default().ReadRow(id, []byte(given.GetConfigJson())))
		}
	}
	return nil
}
