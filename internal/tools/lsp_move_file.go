package tools

import (
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspMoveFile() *tool {
	return &tool{
		Info: Info{
			Name:        "lsp_move_file",
			Title:       "Move a file",
			Description: "Move or rename a file or folder, and rewrite the imports that name it. It says so where the language's server cannot.",
			Destructive: true,
		},
		request: (*messages.MoveFileRequest)(nil),
		arguments: []argument{
			fileArgument,
			{name: "new_path", kind: textKind, required: true, description: "Where it goes. It must not exist."},
			dryRunArgument,
		},
		present: presentMove,
	}
}

func presentMove(_, message proto.Message, limits *config.LSP) view {
	result := message.(*messages.MoveFileResult)
	heading := func(p *page) {
		outcome(p, result.GetEdit(), "moved", "would move",
			" "+result.GetPath()+" to "+result.GetNewPath()+", changing "+counted(len(result.GetEdit().GetFiles()), "file"))
		for _, why := range result.GetNotRewritten() {
			p.put(Warning, "imports were not rewritten:")
			p.line(Plain, " ", why, "; lsp_diagnostics with no path shows what the move broke")
		}
	}
	return newEditView(result.GetEdit(), limits, heading, func(edit *messages.EditResult) proto.Message {
		cut := shallowCopy(result)
		cut.Edit = edit
		return cut
	})
}
