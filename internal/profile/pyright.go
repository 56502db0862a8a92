package profile

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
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
	Prepare:     findVirtualEnvironment,
	PrivateTemp: true,
	// It reloads settings on a timer, and installed packages up to a minute late.
	Rules:        mirror.Rules{RestartOn: []string{"**/pyrightconfig.json", "**/pyproject.toml", "**/site-packages/**"}},
	TakesAnyName: true,
	Previews:     ifOnDisk,
	Strategy:     func(s *Server) Strategy { return &pyrightStrategy{puller: puller{s}} },
}

// findVirtualEnvironment shows pyright the project's packages. It would learn of
// them by running the environment's Python, which takes trust, and a Python that
// still runs. So it is also given the folder that they are in.
func findVirtualEnvironment(ctx context.Context, launch *Launch) error {
	for dir := range paths.Upward(launch.Root) {
		for _, name := range []string{".venv", "venv", "env"} {
			venv := filepath.Join(dir, name)
			if !env.Exists(ctx, launch.Env, filepath.Join(venv, "pyvenv.cfg")) {
				continue
			}
			python, found := launch.Env.LookPath("python", []string{filepath.Join(venv, "bin"), filepath.Join(venv, "Scripts")})
			settings := object{"analysis": object{"extraPaths": sitePackages(ctx, launch.Env, venv), "autoSearchPaths": true}}
			if launch.Trusted && found {
				settings["pythonPath"] = python
			}
			launch.Configuration = object{"python": settings}
			return nil
		}
		if env.Exists(ctx, launch.Env, filepath.Join(dir, ".git")) {
			break
		}
	}
	return nil
}

// sitePackages returns an environment's package folders, and those that its
// editable installs add.
func sitePackages(ctx context.Context, e env.Environment, venv string) []string {
	sites := []string{filepath.Join(venv, "Lib", "site-packages")}
	versions, _ := e.ReadDir(ctx, filepath.Join(venv, "lib"))
	for _, version := range versions {
		sites = append(sites, filepath.Join(venv, "lib", version.Name(), "site-packages"))
	}
	var folders []string
	for _, site := range sites {
		entries, err := e.ReadDir(ctx, site)
		if err != nil {
			continue
		}
		folders = append(folders, site)
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) != ".pth" {
				continue
			}
			content, _ := e.ReadFile(ctx, filepath.Join(site, entry.Name()), 1<<20)
			for line := range strings.Lines(string(content)) {
				if line = strings.TrimSpace(line); filepath.IsAbs(line) {
					folders = append(folders, line)
				}
			}
		}
	}
	return folders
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
