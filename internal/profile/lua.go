package profile

import (
	"context"
	"path/filepath"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var luaLanguageServer = &Profile{
	Name:    "lua-language-server",
	Command: "lua-language-server",
	// Its diagnostic request is a preview feature.
	Args:       []string{"--preview"},
	ServerInfo: "sumneko.lua",
	Install:    Install{Manual: "brew install lua-language-server (or conda install -c conda-forge lua-language-server)"},
	Extensions: extensions("lua", ".lua"),
	Roots:      []Marker{{Names: []string{".luarc.json", ".luarc.jsonc"}}},
	Prepare: func(_ context.Context, launch *Launch) error {
		// A project's plugin runs only with this, since we answer no prompt.
		launch.InitializationOptions = object{"trustByClient": launch.Trusted}
		launch.Configuration = object{"Lua": object{
			"workspace":   object{"checkThirdParty": "Disable"},
			"diagnostics": object{"workspaceDelay": -1},
		}}
		// These default to the folder that it is installed in. It expands the variable.
		launch.Variables = map[string]string{"LLS_LOG_PATH": "$TMPDIR/log", "LLS_META_PATH": "$TMPDIR/meta"}
		return nil
	},
	PrivateTemp: true,
	// It takes no file events from us, and its own watcher gives no signal.
	Rules: mirror.Rules{
		RestartOn:   []string{"**/.luarc.{json,jsonc}", "**/.editorconfig", "**/.gitignore", "**/.gitmodules"},
		OpenChanged: true,
	},
	Strategy: func(s *Server) Strategy {
		if !s.Offers(protocol.MethodTextDocumentDiagnostic) {
			return newGeneric(s)
		}
		return &luaStrategy{puller: puller{s}}
	},
}

// luaStrategy uses the diagnostic request as a barrier. The reply holds no list,
// but comes after the workspace has loaded, the file has been checked, and the
// result has been pushed if it differs from the last.
type luaStrategy struct {
	puller
	unparsed backlog
}

func (l *luaStrategy) Changed(changes []mirror.Change) {
	l.requireOpened(changes)
	l.unparsed.add(changes)
}

// Settle makes it parse each changed file. It forgets a file's globals at once,
// but learns the new ones only when something asks about that file.
func (l *luaStrategy) Settle(ctx context.Context) error {
	return l.unparsed.drain(func(path string) error {
		return l.Request(ctx, protocol.MethodTextDocumentDocumentSymbol, object{"textDocument": object{"uri": uri.File(path)}}, nil)
	})
}

func (l *luaStrategy) check(ctx context.Context, document uri.URI) error {
	return l.Request(ctx, protocol.MethodTextDocumentDiagnostic, object{"textDocument": object{"uri": document}}, nil)
}

// Warm asks about a file that need not exist, for the wait alone.
func (l *luaStrategy) Warm(ctx context.Context) error {
	return l.check(ctx, uri.File(filepath.Join(l.Root, ".lua")))
}

func (l *luaStrategy) Diagnose(ctx context.Context, _ *mirror.Visit, d *mirror.Document) (Report, error) {
	if on, err := l.enabled(ctx, d, "diagnostics"); err != nil || !on {
		return notChecked("the settings turn Lua.diagnostics off"), err
	}
	if err := l.check(ctx, d.URI); err != nil {
		return Report{}, err
	}
	return confirmed(l.Pushed(d.Path).Diagnostics), nil
}

func (l *luaStrategy) Unformatted(ctx context.Context, v *mirror.Visit, d *mirror.Document) error {
	on, err := l.enabled(ctx, d, "format")
	if err != nil {
		return err
	}
	if !on {
		return messages.LSPUnsupported.Errorf("%s was not formatted: the settings turn Lua.format off", l.name(d.Path))
	}
	report, err := l.Diagnose(ctx, v, d)
	for _, diagnostic := range report.Diagnostics {
		if diagnostic.Source == "Lua Syntax Check." && diagnostic.IsError() {
			return l.refuseSyntaxErrors(d, report.Diagnostics, diagnostic.CodeText())
		}
	}
	return err
}

// enabled reads a setting as the server has merged it with the project's own.
func (l *luaStrategy) enabled(ctx context.Context, d *mirror.Document, feature string) (on bool, err error) {
	err = l.Execute(ctx, &on, "lua.getConfig", object{"uri": d.URI, "key": "Lua." + feature + ".enable"})
	return on, err
}
