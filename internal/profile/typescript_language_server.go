package profile

import (
	"context"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var typescriptLanguageServer = &Profile{
	Name:       "typescript-language-server",
	Command:    "typescript-language-server",
	Args:       []string{"--stdio"},
	Signature:  "_typescript.applyRenameFile",
	Install:    Install{NPM: []string{"typescript-language-server@6.1.0", "typescript@5.9.3"}},
	Extensions: scriptExtensions,
	Roots:      scriptRoots,
	Prepare: func(ctx context.Context, launch *Launch) error {
		// As for vtsls, the syntax server's rename would cover one file.
		tsserver := object{"useSyntaxServer": "never"}
		launch.InitializationOptions = object{"tsserver": tsserver, "disableAutomaticTypingAcquisition": true}

		// Left to itself, it prefers the workspace's TypeScript to its own.
		if launch.Trusted || nearestTsserver(ctx, launch.Env, launch.Root) == "" {
			return nil
		}
		resolved, err := launch.Env.RealPath(ctx, launch.Executable)
		own := nearestTsserver(ctx, launch.Env, filepath.Dir(resolved))
		if err != nil || own == "" {
			return messages.LSPCommandNotFound.Errorf("typescript-language-server has no TypeScript of its own, and would run the one in this workspace; " +
				"pass --trust to allow that, or run: npm install -g typescript@5")
		}
		tsserver["path"] = own
		return nil
	},
	PrivateTemp:    true,
	Rules:          tsserverRules,
	EditCommands:   append([]string{"_typescript.applyRefactoring", "_typescript.organizeImports"}, tsserverEditCommands...),
	EditorRequests: []string{"_typescript.rename"},
	TakesAnyName:   true,
	Previews:       always,
	Strategy: func(s *Server) Strategy {
		return newTsserver(s, func(d *mirror.Document) string { return string(d.URI) })
	},
}

// nearestTsserver looks in the places where the server does, from dir upward.
func nearestTsserver(ctx context.Context, e env.Environment, dir string) string {
	for above := range paths.Upward(dir) {
		for _, folder := range []string{"node_modules", ".vscode/pnpify", ".yarn/sdks", ".pnpm/sdks"} {
			if path := filepath.Join(above, folder, "typescript", "lib", "tsserver.js"); env.Exists(ctx, e, path) {
				return path
			}
		}
	}
	return ""
}
