package edit

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Check returns FS_SANDBOX_DENIED unless the caller's mode allows every write
// in plan, with symbolic links resolved as they are now. No mode allows a
// write in .git, whose hooks and configuration run commands.
func Check(ctx context.Context, src Source, plan *messages.EditPlan, caller *messages.Caller) error {
	realFolders := map[string]string{}
	for _, change := range plan.GetChanges() {
		for _, path := range realPaths(change) {
			if !filepath.IsAbs(path) || filepath.Clean(path) != path {
				return messages.InvalidArgument.Errorf("the plan's path %s is not absolute and clean; make the plan with a draft", path)
			}
			folder := filepath.Dir(path)
			if realFolders[folder] == "" {
				resolved, err := src.RealPath(ctx, folder)
				if err != nil {
					return err
				}
				realFolders[folder] = resolved
			}
			// A commit never follows the last element.
			if err := allow(caller, filepath.Join(realFolders[folder], filepath.Base(path))); err != nil {
				return err
			}
		}
	}
	return nil
}

func allow(caller *messages.Caller, path string) error {
	workspace := caller.GetWorkspace()
	name := paths.Relative(workspace, path)
	switch mode := caller.GetMode(); {
	case mode == messages.Mode_MODE_READ_ONLY:
		return messages.FSSandboxDenied.Errorf(
			"the session is read-only, so %s was not written; use dry_run to see the change, or switch to workspace-write mode", name)
	case mode != messages.Mode_MODE_DANGER_FULL_ACCESS && !paths.Within(workspace, filepath.Dir(path)):
		return messages.FSSandboxDenied.Errorf(
			"%s is outside the workspace %s, so nothing was written; open a workspace that holds it, or switch to danger-full-access mode",
			path, workspace)
	case strings.Contains(strings.ToLower("/"+name+"/"), "/.git/"):
		return messages.FSSandboxDenied.Errorf("%s is in .git, so nothing was written; use git to change it", name)
	default:
		return nil
	}
}
