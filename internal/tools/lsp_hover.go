package tools

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspHover() *tool {
	return &tool{
		Info: Info{
			Name:        "lsp_hover",
			Title:       "Describe a symbol",
			Description: "A symbol's type, signature and documentation, also where the type is inferred or the symbol is a dependency's.",
			ReadOnly:    true,
			Idempotent:  true,
		},
		request:   (*messages.HoverRequest)(nil),
		arguments: aboutPlace(),
		present: func(_, message proto.Message, _ *config.LSP) view {
			result := message.(*messages.HoverResult)
			return hoverView{result, slices.Collect(strings.Lines(result.GetText()))}
		},
	}
}

// hoverView's entries are the lines of the text.
type hoverView struct {
	result *messages.HoverResult
	lines  []string
}

func (v hoverView) entries() int { return len(v.lines) }

func (v hoverView) draw(p *page, keep int) {
	subject := v.result.GetSubject()
	if len(v.lines) == 0 {
		drawNothing(p, subject, "nothing is known about that position")
		return
	}
	p.put(Heading, subject.GetPath())
	p.line(Plain, " ", positionText(subject.GetPosition()), ": ", subject.GetName())
	for _, line := range v.lines[:keep] {
		p.line(Plain, strings.TrimRight("  "+line, " \r\n"))
	}
	if keep < len(v.lines) {
		p.line(Faint, v.notice(keep))
	}
}

func (v hoverView) notice(keep int) string {
	return "… " + counted(len(v.lines)-keep, "more line") + " not shown (maxResultChars)"
}

func (v hoverView) cut(keep, _ int) proto.Message {
	if keep == len(v.lines) {
		return v.result
	}
	cut := shallowCopy(v.result)
	cut.Text = strings.Join(v.lines[:keep], "") + v.notice(keep)
	return cut
}
