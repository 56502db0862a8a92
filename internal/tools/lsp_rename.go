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
			Description: "Rename the symbol at a position, and every use of it in the project. " +
				"Safer than search and replace. Writes all files or none, and returns the diffs.",
			Destructive: true,
		},
		request: (*messages.RenameRequest)(nil),
		arguments: []argument{
			fileArgument,
			{name: "line", kind: ordinalKind, required: true, description: "1-based."},
			{name: "character", kind: ordinalKind, required: true, description: "1-based column within the name, in UTF-16 units."},
			{name: "new_name", kind: textKind, required: true, description: "The name to give it."},
			dryRunArgument,
		},
		present: presentRename,
	}
}

func presentRename(_, message proto.Message, limits *config.LSP) view {
	result := message.(*messages.RenameResult)
	heading := func(p *page) {
		if files := len(result.GetEdit().GetFiles()); files > 0 {
			outcome(p, result.GetEdit(), "renamed", "would rename", ` to "`+result.GetNewName()+`" in `+counted(files, "file"))
		} else {
			p.put(Heading, result.GetPath())
			p.line(Plain, " ", positionText(result.GetPosition()), ": nothing to rename at that position")
		}
		if unseen := result.GetUnseenFiles(); len(unseen) > 0 {
			p.put(Warning, "check by hand:")
			p.line(Plain, ` "`, result.GetOldName(), `" also appears in `, counted(len(unseen), "file"),
				" that the server cannot see: ", someOf(unseen))
		}
	}
	return newEditView(result.GetEdit(), limits, heading, func(edit *messages.EditResult) proto.Message {
		cut := shallowCopy(result)
		cut.Edit = edit
		return cut
	})
}
