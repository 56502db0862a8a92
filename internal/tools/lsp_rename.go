package tools

import (
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspRename() *tool {
	return &tool{
		Info: Info{
			Name:  "lsp_rename",
			Title: "Rename a symbol",
			Description: "Rename a symbol, and every use of it in the project. " +
				"Safer than search and replace. Writes all files or none, and returns the diffs.",
			Destructive: true,
		},
		request:   (*messages.RenameRequest)(nil),
		arguments: aboutPlace(argument{name: "new_name", kind: textKind, required: true, description: "The name to give it."}, dryRunArgument),
		present:   presentRename,
	}
}

func presentRename(_, message proto.Message, limits *config.LSP) view {
	result := message.(*messages.RenameResult)
	heading := func(p *page) {
		if files := len(result.GetEdit().GetFiles()); files > 0 {
			outcome(p, result.GetEdit(), "renamed", "would rename", ` to "`+result.GetNewName()+`" in `+counted(files, "file"))
		} else {
			drawNothing(p, result.GetSubject(), "nothing to rename at that position")
		}
		drawUnseen(p, result.GetSubject(), result.GetUnseenFiles())
	}
	return newEditView(result.GetEdit(), limits, heading, func(edit *messages.EditResult) proto.Message {
		cut := shallowCopy(result)
		cut.Edit = edit
		return cut
	})
}
