package profile

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

var vtsls = &Profile{
	Name:       "vtsls",
	Command:    "vtsls",
	Args:       []string{"--stdio"},
	Aliases:    []string{"@vtsls/language-server"},
	ServerInfo: "vtsls",
	Install:    Install{NPM: []string{"@vtsls/language-server@0.3.0"}},
	Extensions: scriptExtensions,
	Roots:      scriptRoots,
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.Configuration = object{
			"typescript": object{
				// The syntax server answers while the project loads, and its
				// rename covers one file.
				"tsserver":                        object{"useSyntaxServer": "never"},
				"disableAutomaticTypeAcquisition": true,
			},
			"vtsls": object{"autoUseWorkspaceTsdk": launch.Trusted},
		}
		return nil
	},
	PrivateTemp:   true,
	Rules:         tsserverRules,
	HiddenActions: []string{"refactor.move.file"},
	EditCommands:  append([]string{"_typescript.didApplyRefactoring"}, tsserverEditCommands...),
	TakesAnyName:  true,
	Previews:      always,
	// Its own range for a whole file ends past the last line, which tsserver
	// refuses in a file that it had loaded before we opened it.
	FormatsByRange: true,
	Strategy: func(s *Server) Strategy {
		return newTsserver(s, func(d *mirror.Document) string { return d.Path })
	},
}
