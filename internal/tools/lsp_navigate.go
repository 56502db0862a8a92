package tools

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspNavigate() *tool {
	return &tool{
		Info: Info{
			Name:  "lsp_navigate",
			Title: "Find definitions and uses",
			Description: "Go from a symbol to its definition, references, callers and so on, in dependencies too. " +
				"Each place comes with its source line and enclosing symbol, so you need not read the file.",
			ReadOnly:   true,
			Idempotent: true,
		},
		request:   (*messages.NavigateRequest)(nil),
		arguments: aboutPlace(argument{name: "to", kind: oneOf(messages.Directions), required: true, description: "What to find."}),
		present: func(_, result proto.Message, limits *config.LSP) view {
			return locationList{result.(*messages.NavigateResult), limits.MaxSymbols}
		},
	}
}

type locationList struct {
	result *messages.NavigateResult
	limit  int
}

func (l locationList) entries() int { return min(len(l.result.GetLocations()), l.limit) }

func (l locationList) draw(p *page, keep int) {
	subject, locations := l.result.GetSubject(), l.result.GetLocations()
	noun := strings.TrimSuffix(strings.ReplaceAll(l.result.GetTo(), "_", " "), "s")
	total := len(locations) + int(l.result.GetOmitted())
	if total == 0 {
		drawNothing(p, subject, "no "+noun+"s found")
	} else {
		p.put(Heading, cmp.Or(subject.GetName(), subject.GetPath()+" "+positionText(subject.GetPosition())))
		p.line(Plain, ": ", counted(total, noun))
	}
	for i, location := range locations[:keep] {
		if i == 0 || location.GetPath() != locations[i-1].GetPath() {
			p.line(Heading, location.GetPath())
		}
		p.put(Faint, "  ", positionText(location.GetPosition()))
		if location.GetEnclosing() != "" {
			p.put(Note, " [", location.GetEnclosing(), "]")
		}
		p.line(Plain, " ", location.GetSource())
	}
	if keep < total {
		p.line(Faint, "  … ", counted(total-keep, "more "+noun), " not shown (", limitName(keep, l.entries(), "maxSymbols"), ")", filesOf(locations[keep:]))
	}
	drawUnseen(p, subject, l.result.GetUnseenFiles())
}

// filesOf names where the places that were cut are.
func filesOf(locations []*messages.Location) string {
	var files []string
	for i, location := range locations {
		if i == 0 || location.GetPath() != locations[i-1].GetPath() {
			files = append(files, location.GetPath())
		}
	}
	if len(files) == 0 {
		return ""
	}
	return ", in " + someOf(files)
}

func (l locationList) cut(keep, _ int) proto.Message {
	cut := shallowCopy(l.result)
	cut.Omitted += int32(len(cut.Locations) - keep)
	cut.Locations = cut.Locations[:keep:keep]
	return cut
}
