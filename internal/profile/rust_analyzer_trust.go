package profile

import (
	"context"
	"path/filepath"
	"regexp"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// runsAtBuild finds the keys, in a manifest or in cargo's settings,
// by which a project has code of its own run during a check.
var runsAtBuild = regexp.MustCompile(`(?m)^\s*(build\s*=\s*["'\[]|proc[-_]macro\s*=\s*true|(build\.)?(rustc|rustc-wrapper|rustc-workspace-wrapper)\s*=)`)

var toolchainPath = regexp.MustCompile(`(?m)^\s*path\s*=`)

// refuseOwnBuildCode keeps an untrusted project's build scripts, macros and
// compiler wrappers from running. A change to any of these files restarts the
// server, so it is asked again before the next check.
func refuseOwnBuildCode(ctx context.Context, launch *Launch) error {
	if launch.Trusted {
		return nil
	}
	files, err := launch.Env.Find(ctx, env.Query{Folder: launch.Root, Extensions: []string{".toml"}})
	if err != nil {
		return err
	}
	for _, path := range append(files, filepath.Join(launch.Root, ".cargo", "config")) {
		content, _ := launch.Env.ReadFile(ctx, path, 1<<20) // what cannot be read names no code
		script, culprit := filepath.Join(filepath.Dir(path), "build.rs"), ""
		switch name := filepath.Base(path); {
		case name == "Cargo.toml" && env.Exists(ctx, launch.Env, script):
			culprit = script
		case (name == "Cargo.toml" || filepath.Base(filepath.Dir(path)) == ".cargo") && runsAtBuild.Match(content),
			name == "rust-toolchain.toml" && toolchainPath.Match(content):
			culprit = path
		}
		if culprit != "" {
			return messages.LSPCommandNotFound.Errorf("rust-analyzer would run this project's own code, because of %s, and the workspace is not trusted; "+
				"pass --trust or list the folder under trustedWorkspaces", paths.Relative(launch.Root, culprit))
		}
	}
	return nil
}
