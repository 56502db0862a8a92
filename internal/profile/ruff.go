package profile

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

var ruff = &Profile{
	Name:       "ruff",
	Command:    "ruff",
	Args:       []string{"server"},
	ServerInfo: "ruff",
	Install:    Install{Manual: "uv tool install ruff (or pipx install ruff)"},
	Extensions: pythonExtensions,
	Overlaps:   []string{"invalid-syntax", "F821", "F822"},
	Companion:  true,
	// It finds the settings for each file by itself.
	Roots:        []Marker{{Names: []string{"ruff.toml", ".ruff.toml", "pyproject.toml"}, Outermost: true}},
	Rules:        mirror.Rules{Related: []string{"ruff.toml", ".ruff.toml", "pyproject.toml"}},
	EditCommands: []string{"ruff.applyFormat", "ruff.applyAutofix", "ruff.applyOrganizeImports"},
	Previews:     ifOnDisk,
	Strategy:     func(s *Server) Strategy { return ruffStrategy{puller{s}} },
}

// ruffStrategy pulls: ruff looks at one file, with nothing to load.
type ruffStrategy struct{ puller }

// Warm waits for the capabilities that it registers after the handshake.
func (r ruffStrategy) Warm(ctx context.Context) error { return r.Ping(ctx) }

func (r ruffStrategy) Unformatted(ctx context.Context, _ *mirror.Visit, d *mirror.Document) error {
	diagnostics, err := r.Pull(ctx, d.URI)
	if err != nil {
		return err
	}
	return r.refuseSyntaxErrors(d, diagnostics, "invalid-syntax")
}
