package profile

import (
	"context"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

// typescript7 is the native compiler's own server. It publishes nothing for
// source files, and its pull is the proof.
var typescript7 = &Profile{
	Name:       "typescript",
	Command:    "tsc",
	Args:       []string{"--lsp", "--stdio"},
	Aliases:    []string{"tsgo"},
	ServerInfo: "typescript",
	Accepts:    isNativeTsc,
	Install:    Install{NPM: []string{"typescript@7.1.2"}},
	Extensions: scriptExtensions,
	Roots:      scriptRoots,
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.Configuration = object{"typescript": object{"disableAutomaticTypeAcquisition": true}}
		return nil
	},
	Rules:        mirror.Rules{Related: []string{"*.json"}},
	TakesAnyName: true,
	Previews:     ifOnDisk,
	Strategy:     func(s *Server) Strategy { return typescript7Strategy{puller{s}} },
}

type typescript7Strategy struct{ puller }

func (t typescript7Strategy) Rename(ctx context.Context, v *mirror.Visit, r Rename) (lspclient.WorkspaceEdit, []string, error) {
	return t.renameScript(ctx, v, r, t.Reach)
}

// isNativeTsc rejects the tsc of earlier versions, which has no server in it and
// is always installed beside tsserver.
func isNativeTsc(ctx context.Context, e env.Environment, executable string) bool {
	resolved, err := e.RealPath(ctx, executable)
	if err != nil {
		return false
	}
	_, old := e.LookPath("tsserver", []string{filepath.Dir(resolved)})
	return !old
}
