package tools

import (
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspFormat() *tool {
	return &tool{
		Info: Info{
			Name:        "lsp_format",
			Title:       "Format a file",
			Description: "Format a file, or a range of it, with the project's formatter. Writes the file and returns the diff.",
			Destructive: true,
			Idempotent:  true,
		},
		request: (*messages.FormatRequest)(nil),
		arguments: []argument{
			fileArgument,
			{name: "range", kind: rangeKind, description: "1-based, end excluded. Default: the whole file."},
			dryRunArgument,
		},
		present: presentFormat,
	}
}

func presentFormat(_, message proto.Message, limits *config.LSP) view {
	result := message.(*messages.FormatResult)
	heading := func(p *page) {
		p.put(Heading, result.GetPath())
		p.put(Plain, ": ")
		if len(result.GetEdit().GetFiles()) == 0 {
			p.line(Good, "already formatted, no changes")
			return
		}
		edits := counted(result.GetEdit().GetFiles()[0].GetEdits(), "edit")
		outcome(p, result.GetEdit(), "formatted", "would format", " ("+edits+")")
	}
	return newEditView(result.GetEdit(), limits, heading, func(edit *messages.EditResult) proto.Message {
		cut := shallowCopy(result)
		cut.Edit = edit
		return cut
	})
}
