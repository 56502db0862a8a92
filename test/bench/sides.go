package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const (
	cclspPackage = "cclsp@0.7.0"
	lsmcpPackage = "@mizchi/lsmcp@0.10.0"
)

type object = map[string]any

// side is one running way to get the diagnostics of a workspace's own file.
type side struct {
	*workspace
	name, server string
	// ask is told of the edit since it was last called. Only the raw client,
	// which has no other way to learn of it, makes use of that.
	ask   func(context.Context, edit) (string, error)
	close func()
	// mcp or raw is its connection.
	mcp *rig.Client
	raw *rawSession
}

// overMCP starts a server in a workspace, to be asked through one tool.
func (b *bench) overMCP(name string, w *workspace, server string, command *exec.Cmd, tool string, args rig.Args) *side {
	command.Dir = w.dir
	client := must(rig.Connect(b.ctx, command, nil))
	s := &side{workspace: w, name: name, server: server, mcp: client}
	s.ask = func(ctx context.Context, _ edit) (string, error) { return s.call(ctx, tool, args) }
	s.close = func() {
		below := rig.Descendants(client.Process.Pid, false)
		_ = client.Process.Signal(os.Interrupt) // the peers outlive their input
		_ = client.Close()
		end(below)
	}
	return s
}

func (s *side) call(ctx context.Context, tool string, args rig.Args) (string, error) {
	reply, err := s.mcp.Call(ctx, tool, args)
	if reply.IsError {
		err = errors.New(reply.Text)
	}
	return reply.Text, err
}

// jsonFile saves a value outside every workspace.
func (b *bench) jsonFile(name string, value any) string {
	path := filepath.Join(b.Dir, name+".json")
	check(os.WriteFile(path, must(json.Marshal(value)), 0o600))
	return path
}

// only returns a configuration like the raw client's: one server, and whole lists of symbols.
func (b *bench) only(server string) string {
	must(b.Server(server))
	others := object{}
	for _, p := range profile.All() {
		if p.Name != server {
			others[p.Name] = object{"disabled": true}
		}
	}
	return b.jsonFile(server, object{"lsp": object{"servers": others, "maxSymbols": 1000}})
}

func (b *bench) ours(w *workspace, server, config string, args rig.Args) *side {
	return b.overMCP("toolkeeper", w, server, exec.Command(b.Binary, "mcp", "--config", config), "lsp_diagnostics", args)
}

func (b *bench) oursOn(p *project, server string) func() *side {
	return func() *side {
		return b.ours(b.workspace(p, "ours"), server, b.only(server), rig.Args{"file_path": p.own.path})
	}
}

func (b *bench) rawOn(p *project, server string) func() *side {
	return func() *side { return b.raw(b.workspace(p, "raw"), server, must(b.Server(server))) }
}

// goplsMCP names one file as active, as the server's instructions ask. Only
// then does it look for changes on disk.
func (b *bench) goplsMCP(p *project, active string) func() *side {
	return func() *side {
		w := b.workspace(p, "gopls-mcp")
		command := exec.Command(must(b.Server("gopls")), "mcp")
		return b.overMCP("gopls mcp", w, "gopls", command, "go_diagnostics", rig.Args{"files": []string{w.path(active)}})
	}
}

func (b *bench) cclsp(p *project, server string) *side {
	w := b.workspace(p, "cclsp")
	config := b.jsonFile("cclsp", object{"servers": []object{{
		"extensions": []string{filepath.Ext(p.own.path)[1:]},
		"command":    append([]string{must(b.Server(server))}, recipes[server].args...),
		"rootDir":    w.dir,
	}}})
	command := exec.Command(filepath.Join(b.npmInstall(cclspPackage), ".bin", "cclsp"))
	command.Env = append(os.Environ(), "CCLSP_CONFIG_PATH="+config)
	return b.overMCP("cclsp", w, server, command, "get_diagnostics", rig.Args{"file_path": w.path(p.own.path)})
}

func (b *bench) lsmcp(p *project, server string) *side {
	w, preset := b.workspace(p, "lsmcp"), server
	if server == typescriptLanguageServer {
		preset = "typescript"
		bin := w.path("node_modules/.bin") // where it looks first
		check(os.MkdirAll(bin, 0o755))
		check(os.Symlink(must(b.Server(server)), filepath.Join(bin, server)))
	}
	command := exec.Command(filepath.Join(b.npmInstall(lsmcpPackage), ".bin", "lsmcp"), "-p", preset)
	return b.overMCP("lsmcp", w, server, command, "lsp_get_diagnostics", rig.Args{"root": w.dir, "relativePath": p.own.path})
}
