package tools

import (
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspDiagnostics() *tool {
	return &tool{
		Info: Info{
			Name:  "lsp_diagnostics",
			Title: "Check for errors",
			Description: "Errors and warnings in a file or folder, as on disk now. " +
				"With no path: what is newly wrong in the files changed in this session and those that depend on them. " +
				`Call it after editing. Only "no diagnostics" means clean; "unconfirmed" and "not checked" say why not.`,
			ReadOnly:   true,
			Idempotent: true,
		},
		request: (*messages.DiagnosticsRequest)(nil),
		arguments: []argument{
			{name: "file_path", kind: textKind, description: "A file or folder: absolute, or relative to the workspace."},
		},
		present: func(request, result proto.Message, limits *config.LSP) view {
			// One endless message must leave room for the others.
			messageChars := max(200, limits.MaxResultChars/4)
			subject := request.(*messages.DiagnosticsRequest).GetFilePath()
			return newDiagnosticsView(subject, result.(*messages.DiagnosticsResult), limits.MaxDiagnostics, messageChars)
		},
	}
}

// DiagnosticsText renders a result with no limit. Subject is what was asked
// for, and is named when there are no files. Style may be nil.
func DiagnosticsText(subject string, result *messages.DiagnosticsResult, style Style) string {
	v, p := newDiagnosticsView(subject, result, math.MaxInt, math.MaxInt), &page{style: style}
	v.draw(p, v.entries())
	return p.String()
}
