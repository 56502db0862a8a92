package tools

import (
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// aboutPlace returns the arguments of a tool that is about a place in a file.
func aboutPlace(more ...argument) []argument {
	return slices.Concat([]argument{fileArgument}, placeArguments, more)
}

// drawNothing says that a place gave no result, and what else is on its line.
func drawNothing(p *page, subject *messages.Subject, nothing string) {
	p.put(Heading, subject.GetPath())
	p.put(Plain, " ", positionText(subject.GetPosition()), ": ", nothing)
	if len(subject.GetNearby()) > 0 {
		p.put(Faint, "; identifiers on that line: ", strings.Join(subject.GetNearby(), ", "))
	}
	p.line(Plain)
}

func drawUnseen(p *page, subject *messages.Subject, unseen []string) {
	if len(unseen) > 0 {
		p.put(Warning, "check by hand:")
		p.line(Plain, ` "`, subject.GetName(), `" also appears in `, counted(len(unseen), "file"), " that the server cannot see: ", someOf(unseen))
	}
}
