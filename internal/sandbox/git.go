package sandbox

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// repository is where git keeps what it knows of one checkout.
type repository struct {
	checkout string
	// common holds the hooks and the config. For a linked worktree it is the main checkout's.
	common string
}

// repositoryAt trusts a .git file only if the repository names this checkout in
// turn, since a confined command may have written the file.
func repositoryAt(checkout string) (_ repository, found bool) {
	dotGit := filepath.Join(checkout, ".git")
	if info, err := os.Lstat(dotGit); err != nil || info.IsDir() {
		return repository{checkout, dotGit}, err == nil
	}
	own := pathIn(checkout, strings.TrimPrefix(smallFile(dotGit), "gitdir: "))
	if filepath.Base(filepath.Dir(own)) == "worktrees" && pathIn(own, smallFile(filepath.Join(own, "gitdir"))) == dotGit {
		return repository{checkout, filepath.Dir(filepath.Dir(own))}, true
	}
	if worktree := settings(filepath.Join(own, "config"), worktreePath); len(worktree) > 0 && pathIn(own, worktree[0]) == checkout { // a submodule
		return repository{checkout, own}, true
	}
	return repository{checkout: checkout}, true
}

// repositories returns those at a writable root, and in the folders just below it.
func repositories(roots []string) (all []repository) {
	for _, root := range roots {
		if filepath.Base(root) == ".git" {
			root = filepath.Dir(root)
		}
		checkouts := []string{root}
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if entry.IsDir() {
				checkouts = append(checkouts, filepath.Join(root, entry.Name()))
			}
		}
		for _, checkout := range checkouts {
			if r, found := repositoryAt(checkout); found {
				all = append(all, r)
			}
		}
	}
	return all
}

// gitFolders returns the repository's own, and those of its submodules.
func (r repository) gitFolders() []string {
	if r.common == "" {
		return nil
	}
	folders := []string{r.common}
	for i := 0; i < len(folders); i++ {
		_ = filepath.WalkDir(filepath.Join(folders[i], "modules"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && exists(filepath.Join(path, "HEAD")) {
				folders = append(folders, path)
				return filepath.SkipDir
			}
			return nil
		})
	}
	return folders
}

func (r repository) hooks() []string {
	var all []string
	for _, folder := range r.gitFolders() {
		all = append(all, filepath.Join(folder, "hooks"))
	}
	home := ExpandHome("~")
	users := []string{filepath.Join(home, ".gitconfig"), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config")}
	for _, file := range append(users, r.configs()...) {
		for _, moved := range settings(file, hooksPath) {
			all = append(all, pathIn(r.checkout, ExpandHome(moved)))
		}
	}
	return all
}

// configs returns the files that hold git's settings, or say where those are.
func (r repository) configs() []string {
	var all []string
	if dotGit := filepath.Join(r.checkout, ".git"); dotGit != r.common {
		all = append(all, dotGit)
	}
	for _, folder := range r.gitFolders() {
		all = append(all, below(folder, "config", "config.worktree")...)
		for _, included := range settings(filepath.Join(folder, "config"), includePath) {
			all = append(all, pathIn(folder, ExpandHome(included)))
		}
		for _, worktree := range settings(filepath.Join(folder, "config"), worktreePath) {
			all = append(all, filepath.Join(pathIn(folder, worktree), ".git"))
		}
		worktrees, _ := os.ReadDir(filepath.Join(folder, "worktrees"))
		for _, worktree := range worktrees {
			all = append(all, below(filepath.Join(folder, "worktrees", worktree.Name()), "commondir", "gitdir", "config.worktree")...)
		}
	}
	return all
}

// redirections are files that git never makes, and would obey: each names
// another folder to take the config and the hooks from.
func (r repository) redirections() (all []string) {
	for _, folder := range r.gitFolders() {
		all = append(all, filepath.Join(folder, "commondir"))
	}
	return slices.DeleteFunc(all, exists) // the user's own, from before the sandbox
}

// The keys of git's config that name a path.
const (
	hooksPath    = "hookspath"
	includePath  = "path"
	worktreePath = "worktree"
)

// settings returns each value of a key in a config file, whatever its section.
func settings(file, key string) (values []string) {
	for line := range strings.Lines(smallFile(file)) {
		name, value, _ := strings.Cut(line, "=")
		if value = strings.Trim(value, " \t\r\n\""); value != "" && strings.EqualFold(strings.TrimSpace(name), key) {
			values = append(values, value)
		}
	}
	return values
}

// trackedIn tells whether git's index names a file, or any in a folder. Where
// the index abbreviates its names, or is large, the answer errs towards no.
func trackedIn(checkout string) func(path string) bool {
	index := smallFile(filepath.Join(checkout, ".git", "index"))
	return func(path string) bool {
		name, _ := filepath.Rel(checkout, path) // both are absolute
		if isFolder(path) {
			return strings.Contains(index, name+"/")
		}
		// A name follows its length, and ends in a NUL.
		return strings.Contains(index, string([]byte{byte(len(name))})+name+"\x00")
	}
}

func pathIn(folder, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	return resolved(path)
}

// smallFile returns the start of a file, or "". It does not wait for a pipe.
func smallFile(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return strings.TrimSpace(string(content))
}
