package doctor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/runonce"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// gitSafe looks for git's refusal of a repository that, to Windows, another user owns.
func (p *place) gitSafe(ctx context.Context) finding {
	_, _, inShare := paths.SplitWSL(p.sharedWorkspace())
	if p.findings == nil {
		return p.skipped()
	} else if !inShare {
		return skip("no workspace in its share was given", "未指定位于该发行版中的工作区")
	}
	out, err := hostGit(ctx, "-C", p.sharedWorkspace(), "rev-parse", "--git-dir")
	switch {
	case err == nil:
		return ok("it accepts this repository", "它接受此仓库")
	case strings.Contains(out.Stderr, "safe.directory"):
		return warn("it refuses this repository, since another user owns it", "它拒绝此仓库，因为仓库属于另一个用户").
			advise("if you trust the repository, tell it so in PowerShell:", "如果信任该仓库，请在 PowerShell 中运行：").
			paste("git config --global --add safe.directory " + powerShellQuoted(p.safeDirectory())).mendedBy(messages.DoctorRepair_DOCTOR_REPAIR_SETTINGS)
	}
	return skip("there is no git on Windows, or this is no repository", "Windows 上没有 git，或此处不是仓库")
}

// sharedWorkspace is the workspace as Windows names it.
func (p *place) sharedWorkspace() string {
	if paths.IsWindows(p.workspace) {
		return p.workspace
	}
	return paths.WSL{Distro: p.distro.Name}.ToWindows(p.workspace)
}

// safeDirectory is the workspace as git wants a share written: in the spelling by which it is opened.
func (p *place) safeDirectory() string {
	return "%(prefix)/" + strings.TrimSuffix(strings.ReplaceAll(p.sharedWorkspace(), `\`, "/"), "/")
}

func hostGit(ctx context.Context, args ...string) (runonce.Printed, error) {
	// A sandbox may have written in a distro's folders.
	git, found := proc.LookPath("git", slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, _, inShare := paths.SplitWSL(dir)
		return inShare
	}))
	if !found {
		return runonce.Printed{}, os.ErrNotExist
	}
	return runonce.Output(ctx, proc.Spec{Path: git, Args: args, Env: os.Environ()})
}
