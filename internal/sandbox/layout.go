package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// access is what a mount makes of a path and all below it, up to the next mount.
type access int

const (
	readable access = iota
	writable
	// hidden is an empty read-only folder, or a file that cannot be opened.
	hidden
	// private is an empty writable folder, which goes with the sandbox.
	private
)

type mount struct {
	access
	// source is what appears there, unless that is the path itself.
	source string
}

// layout is a sandbox's view of the files. The deepest mount above a path decides.
type layout struct {
	mounts map[string]mount
	// guards are what must stay hidden or read-only, even if it is made or
	// replaced outside while the sandbox runs.
	guards map[string]access
	// redirections must not come to exist.
	redirections []string
	// openSockets may be connected to although they were made outside.
	openSockets []string
	// closed has the grant that would show each hidden path.
	closed map[string]string
	// kept has the grant that would let each be written of the secrets that belong to the project, and so are shown.
	kept map[string]string
	// unguarded counts the repositories past maxRepositories.
	unguarded int
	// roots are writable, and untrusted are so in some mode.
	roots, untrusted []string
}

func (p Policy) layout(cache string, programs ...string) (*layout, error) {
	l := &layout{mounts: map[string]mount{"/": {access: readable}}, guards: map[string]access{}, closed: map[string]string{}, kept: map[string]string{}, untrusted: p.Untrusted()}
	var err error
	if l.roots, err = p.WritableRoots(); err != nil {
		return nil, err
	}
	drives, err := p.maskedDrives()
	if err != nil {
		return nil, err
	}
	for _, drive := range drives {
		l.set(drive, hidden)
	}
	l.isolate(p)
	own, _ := repositoryAt(p.Workspace)
	if own.common != "" && !p.readOnly() && !p.Server {
		l.roots = append(l.roots, own.common) // a linked worktree commits there
	}
	for _, root := range l.roots {
		if l.at(root) != writable {
			l.set(root, writable)
		}
	}
	l.show(p.Workspace, own.common, ExpandHome("~"))
	l.show(p.Shown...)
	for _, root := range p.Scope.ReadableRoots {
		l.show(ExpandHome(root))
	}
	l.hideSecrets(p)
	l.guardGit(p)
	l.set(cache, writable)
	l.show(append(programs, filepath.Join(p.CacheDir, "servers"))...)
	for _, root := range p.Scope.ReadableRoots {
		l.open(ExpandHome(root))
	}
	l.openSockets = append(l.openSockets, l.roots...)
	return l, nil
}

// isolate replaces the folders in which programs keep their sockets.
func (l *layout) isolate(p Policy) {
	for _, folder := range []string{"/run", "/var/run", runtimeFolder(), "/tmp", "/var/tmp"} {
		if folder = resolved(folder); isFolder(folder) || l.at(folder) == private {
			l.set(folder, private)
		}
	}
	if p.Grants("host-tmp") {
		l.set("/tmp", map[bool]access{true: readable, false: writable}[p.readOnly()])
		l.openSockets = append(l.openSockets, "/tmp")
	}
	for _, path := range append(harmlessInRun, "/etc/resolv.conf") {
		l.open(path)
	}
	for grant, all := range p.sockets() {
		for _, path := range all {
			if !filepath.IsAbs(path) {
				continue
			}
			if p.Grants(grant) {
				l.open(path)
			} else {
				l.hide(path, grant)
			}
		}
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		// Version managers such as fnm put links there.
		if folder = filepath.Clean(folder); filepath.IsAbs(folder) && l.at(folder) == private && l.mounts[folder].access != private && isFolder(folder) {
			l.set(folder, readable)
		}
	}
}

func (l *layout) hideSecrets(p Policy) {
	for grant, all := range p.secrets() {
		for _, path := range all {
			if path == "" || p.Grants(grant) {
				continue
			}
			// A sandbox that could make one of these would plant a lock or a configuration.
			if grant != "credentials" && l.at(resolved(path)) == writable {
				_ = os.MkdirAll(path, 0o700) // it fails for a file, which exists
			}
			switch target := resolved(path); {
			case !p.inProject(target):
				l.hide(path, grant)
			case path == p.File:
				l.keep(target, grant)
			default:
				l.hideUntracked(target, grant, trackedIn(p.Workspace))
			}
		}
	}
}

// inProject is false for a workspace that holds the home folder, and so every secret.
func (p Policy) inProject(path string) bool {
	return paths.Within(p.Workspace, filepath.Dir(path)) && !paths.Within(p.Workspace, ExpandHome("~"))
}

// hideUntracked is for a repository of dotfiles, where git would commit what is hidden as deleted.
func (l *layout) hideUntracked(path, grant string, tracked func(path string) bool) {
	if !tracked(path) {
		l.hide(path, grant)
		return
	}
	l.keep(path, grant)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			l.hideUntracked(filepath.Join(path, entry.Name()), grant, tracked)
		}
	}
}

func (l *layout) keep(path, grant string) {
	l.kept[path] = grant
	l.protect(path)
}

// maxRepositories bounds a sandbox's start, since bubblewrap's time grows with the square of the mounts.
const maxRepositories = 100

func (l *layout) guardGit(p Policy) {
	all := repositories(l.roots)
	l.unguarded = max(0, len(all)-maxRepositories)
	for _, r := range all[:len(all)-l.unguarded] {
		switch {
		case p.Grants("git-hooks") && p.Grants("git-config"):
			continue
		case p.Server:
			l.protect(filepath.Join(r.checkout, ".git"))
		}
		if !p.Grants("git-hooks") {
			for _, folder := range r.hooks() {
				if l.at(folder) == writable && filepath.Base(folder) == "hooks" {
					_ = os.Mkdir(folder, 0o777) // what is missing cannot be mounted
				}
				l.protect(folder)
			}
		}
		if !p.Grants("git-config") {
			for _, file := range r.configs() {
				l.protect(file)
			}
			l.redirections = append(l.redirections, slices.DeleteFunc(r.redirections(), func(path string) bool { return l.at(path) != writable })...)
		}
	}
}

// steadyTemp makes read-only the folders in /tmp that only lead to a mount. A
// write beside the workspace would otherwise seem to succeed, and be lost.
func (l *layout) steadyTemp() {
	for _, path := range slices.Collect(maps.Keys(l.mounts)) {
		if top := TopOfTemp(path); top != "" && l.at(top) == private && l.mounts[top].access != private {
			l.set(top, hidden)
		}
	}
}

// TopOfTemp returns the entry of /tmp that holds path, or "".
func TopOfTemp(path string) string {
	rest, inTemp := strings.CutPrefix(path, "/tmp/")
	if name, _, _ := strings.Cut(rest, "/"); inTemp && name != "" {
		return "/tmp/" + name
	}
	return ""
}

func (l *layout) at(path string) access {
	for folder := range paths.Upward(path) {
		if m, mounted := l.mounts[folder]; mounted {
			return m.access
		}
	}
	return readable
}

func (l *layout) set(path string, a access) { l.mounts[path] = mount{access: a} }

// show makes paths readable, where they exist and are not so already.
func (l *layout) show(all ...string) {
	for _, path := range all {
		if !filepath.IsAbs(path) {
			continue
		}
		for _, name := range []string{resolved(path), path} {
			if _, err := os.Stat(name); err == nil && l.at(name) >= hidden && l.mounts[name].access != private {
				l.set(name, readable)
			}
		}
	}
}

// open is show for a path that is granted, with its sockets and secrets.
func (l *layout) open(path string) {
	target := resolved(path)
	if l.guards[target] == hidden {
		delete(l.guards, target)
		delete(l.mounts, target)
	}
	delete(l.closed, target)
	if l.show(path); exists(target) {
		l.openSockets = append(l.openSockets, target)
	}
}

func (l *layout) hide(path, grant string) {
	path = resolved(path)
	if _, granted := l.mounts[path]; granted {
		return // it is the workspace, or a writable root
	}
	l.closed[path] = grant
	if l.at(path) < hidden {
		l.guard(path, hidden)
	}
}

func (l *layout) protect(path string) {
	if path = resolved(path); l.at(path) == writable && !slices.Contains(l.roots, path) {
		l.guard(path, readable)
	}
}

func (l *layout) guard(path string, a access) {
	l.guards[path] = a
	if !exists(path) {
		return
	}
	// A mount point cannot be renamed, so none of these can be swapped for a copy.
	for folder := range paths.Upward(filepath.Dir(path)) {
		if _, mounted := l.mounts[folder]; mounted || l.at(folder) != writable {
			break
		}
		l.set(folder, writable)
	}
	l.set(path, a)
}

// args returns bubblewrap's arguments, with a folder's mount before those in it.
func (l *layout) args(devices ...string) []string {
	var args, sealing []string
	for _, path := range slices.Sorted(maps.Keys(l.mounts)) {
		m := l.mounts[path]
		source := cmp.Or(m.source, path)
		switch {
		case m.access == readable:
			args = append(args, "--ro-bind", source, path)
		case m.access == writable:
			args = append(args, "--bind", source, path)
		case m.access == private:
			args = append(args, "--tmpfs", path)
		case isFolder(path):
			args, sealing = append(args, "--tmpfs", path), append(sealing, "--remount-ro", path)
		default:
			args = append(args, "--ro-bind", os.DevNull, path)
		}
		if path == "/" {
			args = append(args, devices...)
		}
	}
	return append(args, sealing...)
}
