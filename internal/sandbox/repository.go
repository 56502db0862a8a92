package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// repository is where git keeps what it knows of one checkout.
type repository struct {
	checkout string
	// common holds the hooks and the config. For a linked worktree it is the main checkout's.
	common string
	// named stands in for that if the checkout only points to it. It is guarded, and grants nothing.
	named string
}

// repositoryAt trusts a .git file only if the repository names this checkout in
// turn, since a confined command may have written the file.
func (g *git) repositoryAt(checkout string) (_ repository, found bool) {
	dotGit := filepath.Join(checkout, ".git")
	if info, err := os.Lstat(dotGit); err != nil {
		return repository{}, false
	} else if info.IsDir() {
		return repository{checkout: checkout, common: dotGit}, true
	}
	if isFolder(dotGit) { // a link
		return repository{checkout: checkout, named: resolved(dotGit)}, true
	}
	own := pathIn(checkout, strings.TrimPrefix(smallFile(dotGit), "gitdir: "))
	if filepath.Base(filepath.Dir(own)) == "worktrees" && pathIn(own, smallFile(filepath.Join(own, "gitdir"))) == dotGit {
		return repository{checkout: checkout, common: filepath.Dir(filepath.Dir(own))}, true
	}
	if g.worktreeOf(own) == checkout { // a submodule
		return repository{checkout: checkout, common: own}, true
	}
	if hostfs.Present(filepath.Join(own, "HEAD")) { // as --separate-git-dir leaves it
		return repository{checkout: checkout, named: own}, true
	}
	return repository{checkout: checkout}, true
}

// worktreeOf returns the checkout that a git folder's config names, or "".
func (g *git) worktreeOf(folder string) string {
	named := g.pathsIn(filepath.Join(folder, "config")).worktrees
	if len(named) == 0 {
		return ""
	}
	return pathIn(folder, named[len(named)-1])
}

// repositoryAround returns the one that the folder is in, at its top or below.
func (g *git) repositoryAround(folder string) (_ repository, found bool) {
	for checkout := range paths.Upward(folder) {
		if r, found := g.repositoryAt(checkout); found {
			return r, true
		}
	}
	return repository{}, false
}

// repositories returns those around each writable root, and then those in the folders just below.
func (g *git) repositories(roots []string) (all []repository) {
	seen := map[repository]bool{}
	add := func(r repository, found bool) {
		if found && !seen[r] {
			all, seen[r] = append(all, r), true
		}
	}
	for _, root := range roots {
		for checkout := range paths.Upward(root) { // core.hooksPath may point into a subfolder
			add(g.repositoryAt(checkout))
		}
	}
	for _, root := range roots {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if entry.IsDir() {
				add(g.repositoryAt(filepath.Join(root, entry.Name())))
			}
		}
	}
	return all
}

// gitFolders returns the repository's own, and those of its submodules.
func (r repository) gitFolders() []string {
	folders := []string{cmp.Or(r.common, r.named)}
	if folders[0] == "" {
		return nil
	}
	for i := 0; i < len(folders); i++ {
		_ = filepath.WalkDir(filepath.Join(folders[i], "modules"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && hostfs.Present(filepath.Join(path, "HEAD")) {
				folders = append(folders, path)
				return filepath.SkipDir
			}
			return nil
		})
	}
	return folders
}

// levers are the paths through which a repository can make git run a program.
type levers struct {
	hooks []string
	// configs hold git's settings, or say where those are. Some of them are included.
	configs, included []string
	// redirections are files that git never makes, and would obey: each names
	// another folder to take the config and the hooks from.
	redirections []string
}

// levers takes the hook folders that the user's own settings name.
func (g *git) levers(r repository, usersHooks []string) (all levers) {
	moved := func(checkout string, hooks []string) {
		for _, value := range hooks {
			if path, known := gitPath(checkout, value); known {
				all.hooks = append(all.hooks, path)
			}
		}
	}
	moved(r.checkout, usersHooks)
	if dotGit := filepath.Join(r.checkout, ".git"); !isFolder(dotGit) {
		all.configs = append(all.configs, dotGit)
	}
	for i, folder := range r.gitFolders() {
		files := below(folder, "config", "config.worktree")
		worktrees, _ := os.ReadDir(filepath.Join(folder, "worktrees"))
		for _, worktree := range worktrees {
			own := filepath.Join(folder, "worktrees", worktree.Name())
			files, all.configs = append(files, filepath.Join(own, "config.worktree")), append(all.configs, below(own, "commondir", "gitdir")...)
		}
		settings := g.settings(files...)
		all.configs, all.included = append(all.configs, files...), append(all.included, settings.included...)
		all.hooks = append(all.hooks, filepath.Join(folder, "hooks"))
		if i == 0 {
			moved(r.checkout, settings.hooks)
		}
		if checkout := g.worktreeOf(folder); checkout != "" {
			all.configs = append(all.configs, filepath.Join(checkout, ".git"))
			moved(checkout, slices.Concat(usersHooks, settings.hooks))
		}
		if redirection := filepath.Join(folder, "commondir"); !hostfs.Present(redirection) { // else it is the user's own
			all.redirections = append(all.redirections, redirection)
		}
	}
	return all
}

func pathIn(folder, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	return resolved(path)
}
