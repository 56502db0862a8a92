package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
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
	if worktree := setting(own, "worktree"); worktree != "" && pathIn(own, worktree) == checkout { // a submodule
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
	if moved := setting(r.common, "hookspath"); moved != "" {
		all = append(all, pathIn(r.checkout, ExpandHome(moved)))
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
		if worktree := setting(folder, "worktree"); worktree != "" {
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

func setting(gitFolder, key string) string {
	found := regexp.MustCompile(`(?im)^\s*` + key + `\s*=\s*"?(.*?)"?\s*$`).FindStringSubmatch(smallFile(filepath.Join(gitFolder, "config")))
	if found == nil || gitFolder == "" {
		return ""
	}
	return found[1]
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
