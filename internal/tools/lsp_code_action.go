package tools

import (
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspCodeAction() *tool {
	return &tool{
		Info: Info{
			Name:  "lsp_code_action",
			Title: "List or apply a fix",
			Description: "List the quick fixes and refactorings for a range: add an import, organize imports, extract and more. " +
				"To write one, repeat the call with apply. Returns the list, or the diffs.",
			Destructive: true,
		},
		request: (*messages.CodeActionRequest)(nil),
		arguments: []argument{
			fileArgument,
			{name: "range", kind: rangeKind, description: "1-based, end excluded. Default: the first diagnostic, else the whole file."},
			{name: "kind", kind: textKind, description: "Only this kind, such as quickfix, refactor or source.organizeImports."},
			{name: "apply", kind: numberOrTextKind, description: "A listed action's number or title. Default: only list."},
			dryRunArgument,
		},
		present: presentCodeAction,
	}
}

func presentCodeAction(_, message proto.Message, limits *config.LSP) view {
	result := message.(*messages.CodeActionResult)
	if result.GetApplied() == nil {
		return actionList{result, limits.MaxCodeActions}
	}
	heading := func(p *page) {
		drawActionPlace(p, result)
		detail := ` "` + result.GetApplied().GetTitle() + `"`
		if files := len(result.GetEdit().GetFiles()); files > 0 {
			detail += " in " + counted(files, "file")
		} else {
			detail += ", which changes no file"
		}
		outcome(p, result.GetEdit(), "applied", "would apply", detail)
	}
	return newEditView(result.GetEdit(), limits, heading, func(edit *messages.EditResult) proto.Message {
		cut := shallowCopy(result)
		cut.Edit = edit
		return cut
	})
}

func drawActionPlace(p *page, result *messages.CodeActionResult) {
	p.put(Heading, result.GetPath())
	if result.GetRange() != nil {
		p.put(Plain, " ", rangeText(result.GetRange()))
	}
	p.put(Plain, ": ")
}

type actionList struct {
	result *messages.CodeActionResult
	limit  int
}

func (l actionList) entries() int { return min(len(l.result.GetActions()), l.limit) }

func (l actionList) draw(p *page, keep int) {
	drawActionPlace(p, l.result)
	total := len(l.result.GetActions()) + int(l.result.GetOmitted())
	if total == 0 {
		p.line(Plain, "no code actions available")
		return
	}
	p.line(Plain, counted(total, "action"))
	for _, action := range l.result.GetActions()[:keep] {
		p.put(Plain, "  ", itoa(action.GetNumber()), ". ", action.GetTitle())
		if action.GetKind() != "" {
			p.put(Faint, " [", action.GetKind(), "]")
		}
		if action.GetPreferred() {
			p.put(Good, " (preferred)")
		}
		if action.GetUnavailable() != "" {
			p.put(Warning, " (unavailable: ", action.GetUnavailable(), ")")
		}
		if action.GetFiles() > 0 {
			p.put(Faint, " — edits ", counted(action.GetFiles(), "file"))
		}
		p.line(Plain)
	}
	if keep < total {
		p.line(Faint, "  … ", counted(total-keep, "more action"), " not shown (", limitName(keep, l.entries(), "maxCodeActions"), "); narrow with kind or range")
	}
}

func (l actionList) cut(keep, _ int) proto.Message {
	cut := shallowCopy(l.result)
	cut.Omitted += int32(len(cut.Actions) - keep)
	cut.Actions = cut.Actions[:keep:keep]
	return cut
}
