package profile

import (
	"context"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
)

var vscodeCSS = &Profile{
	Name:       "vscode-css-language-server",
	Command:    "vscode-css-language-server",
	Args:       []string{"--stdio"},
	Aliases:    []string{"vscode-css-languageserver"},
	Install:    vscodeServers,
	ServesData: true,
	Extensions: slices.Concat[[]config.Extension](extensions("css", ".css"), extensions("scss", ".scss"), extensions("less", ".less")),
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.InitializationOptions = object{"provideFormatter": true}
		launch.Configuration = object{"css": styleSettings, "scss": styleSettings, "less": styleSettings}
		return nil
	},
	Strategy: func(s *Server) Strategy { return &vscodeStrategy{puller: puller{s}} },
}

// styleSettings lets pass the at-rules that Tailwind and PostCSS add. With no
// settings at all, the check fails.
var styleSettings = object{"validate": true, "lint": object{"unknownAtRules": "ignore"}}
