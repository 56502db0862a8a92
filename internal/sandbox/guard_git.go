package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
)

// maxRepositories bounds a sandbox's start, since bubblewrap's time grows with the square of the mounts.
const maxRepositories = 100

// guardGit keeps the sandbox from choosing what git runs outside it.
func (l *layout) guardGit(p Policy, g *git) {
	guardHooks, guardConfig := !p.Grants("git-hooks"), !p.Grants("git-config")
	if len(l.roots) == 0 || !guardHooks && !guardConfig {
		return
	}
	all := g.repositories(l.roots)
	if more := len(all) - maxRepositories; more > 0 {
		all = all[:maxRepositories]
		l.gitGaps = append(l.gitGaps, fmt.Sprintf("the hooks and config of %d repositories can be written, since only the first %d are guarded; open a narrower workspace", more, maxRepositories))
	}
	usersFiles := usersGitConfigs()
	users := g.settings(usersFiles...)
	if guardConfig {
		l.guardGitConfig(levers{configs: usersFiles, included: users.included})
	}
	for _, r := range all {
		dotGit := filepath.Join(r.checkout, ".git")
		if p.Server {
			l.protect(dotGit)
		}
		if _, err := os.Readlink(dotGit); err == nil && l.at(r.checkout) == writable {
			l.gitGaps = append(l.gitGaps, dotGit+" is a link, which can be pointed at other hooks (put a file with \"gitdir: FOLDER\" in its place)")
		}
		found := g.levers(r, users.hooks)
		if guardHooks {
			l.guardGitHooks(found.hooks)
		}
		if guardConfig {
			l.guardGitConfig(found)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(g.unread)) {
		l.gitGaps = append(l.gitGaps, fmt.Sprintf("the hooks and files that %s names may be written, since it could not be read (%v)", file, g.unread[file]))
	}
}

func (l *layout) guardGitHooks(folders []string) {
	for _, folder := range folders {
		if folder = resolved(folder); l.at(folder) == writable {
			_ = os.MkdirAll(folder, 0o777) // what is missing cannot be mounted
		}
		l.protect(folder)
	}
}

func (l *layout) guardGitConfig(found levers) {
	for _, file := range slices.Concat(found.configs, found.included) {
		l.protect(file)
	}
	for _, file := range found.included {
		if !hostfs.Present(file) && l.at(file) == writable {
			l.gitGaps = append(l.gitGaps, "git's config includes "+file+", which is missing and so can be made (create it, even empty)")
		}
	}
	l.redirections = append(l.redirections, slices.DeleteFunc(found.redirections, func(path string) bool { return l.at(path) != writable })...)
}
