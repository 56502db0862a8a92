package profile

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var vscodeHTML = &Profile{
	Name:       "vscode-html-language-server",
	Command:    "vscode-html-language-server",
	Args:       []string{"--stdio"},
	Aliases:    []string{"vscode-html-languageserver"},
	Install:    vscodeServers,
	ServesData: true,
	Extensions: extensions("html", ".html", ".htm"),
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.InitializationOptions = object{"provideFormatter": true}
		launch.Configuration = object{"html": object{}, "css": styleSettings, "javascript": object{}, "js/ts": object{}}
		return nil
	},
	Strategy: func(s *Server) Strategy { return &htmlStrategy{vscodeStrategy{puller: puller{s}}} },
}

// htmlStrategy never calls a page clean: the server accepts any markup.
type htmlStrategy struct{ vscodeStrategy }

func (h *htmlStrategy) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	report, err := h.vscodeStrategy.Diagnose(ctx, v, d)
	if report.Status == messages.StatusConfirmed && len(report.Diagnostics) == 0 {
		return notChecked("its styles and scripts have no errors, but " + h.Name + " does not check markup"), err
	}
	return report, err
}
