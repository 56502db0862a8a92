package profile

import (
	"context"
	"regexp"
	"sync/atomic"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

var pythonExtensions = extensions("python", ".py", ".pyi")

var pyright = &Profile{
	Name:       "pyright",
	Command:    "pyright-langserver",
	Args:       []string{"--stdio"},
	Install:    Install{NPM: []string{"pyright@1.1.414"}},
	Extensions: pythonExtensions,
	// It reads its settings from the root alone, so the nearest must win.
	Roots:       []Marker{{Names: []string{"pyrightconfig.json", "pyproject.toml", "setup.py", "setup.cfg"}}},
	PrivateTemp: true,
	// It reloads settings on a timer, and installed packages up to a minute late.
	Rules:    mirror.Rules{RestartOn: []string{"**/pyrightconfig.json", "**/pyproject.toml", "**/site-packages/**"}},
	Strategy: func(s *Server) Strategy { return &pyrightStrategy{puller: puller{s}} },
}

// pyrightStrategy pulls. Until pyright has listed the project's files it treats
// a document as a file on its own, and a log line is its only word that it has.
type pyrightStrategy struct {
	puller
	listed atomic.Bool
}

var pyrightListed = regexp.MustCompile(`Found \d+ source file|No source files found`)

func (p *pyrightStrategy) Observe(method string, params []byte) {
	if method == protocol.MethodWindowLogMessage && pyrightListed.Match(params) {
		p.listed.Store(true)
	}
}

func (p *pyrightStrategy) Warm(ctx context.Context) error { return p.Await(ctx, p.listed.Load) }
