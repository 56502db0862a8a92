package lsp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/identifier"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxNamed bounds the candidates and identifiers that a message names.
const maxNamed = 15

// placed is a request that names a place.
type placed interface {
	GetLine() int32
	GetCharacter() int32
	GetSymbol() string
}

// spot is a place in the call's document.
type spot struct {
	call
	offset int
	// name is the identifier there, if any.
	name string
}

func (c call) spot(offset int) spot {
	return spot{call: c, offset: offset, name: identifier.At(c.document.Text.Text, offset)}
}

func (s spot) params() protocol.TextDocumentPositionParams {
	return protocol.TextDocumentPositionParams{TextDocument: s.document.Identifier(), Position: s.document.Server.Position(s.offset)}
}

func (s spot) position() *messages.Position { return s.document.User.Place(s.offset) }

// subject describes the spot. If nothing was found there, it names what is nearby.
func (s spot) subject(found bool) *messages.Subject {
	subject := &messages.Subject{Path: s.call.name(s.document.Path), Position: s.position(), Name: s.name}
	if found {
		return subject
	}
	line := s.document.User.Line(int(subject.GetPosition().GetLine()) - 1)
	start := s.document.User.Offset(protocol.Position{Line: uint32(subject.GetPosition().GetLine() - 1)})
	for offset, name := range identifier.In(line) {
		if len(subject.Nearby) == maxNamed {
			break
		}
		subject.Nearby = append(subject.Nearby, fmt.Sprintf("%s (%d)", name, s.document.User.Place(start+offset).GetCharacter()))
	}
	return subject
}

// noSymbol is how servers refuse a position that has no symbol.
var noSymbol = regexp.MustCompile(`(?i)no (identifier|symbol|object|references?) (found|at)|identifier not found|(cannot|can't) rename this element`)

// explain drops a refusal that only means that there is nothing at the spot.
func (s spot) explain(err error) error {
	if refusal, refused := errors.AsType[*lspclient.Refusal](err); refused && noSymbol.MatchString(refusal.Message) {
		return nil
	}
	return err
}

// find returns a request's place, on a settled server that offers a method.
func (c call) find(ctx context.Context, at placed, method, what string) (found spot, err error) {
	symbol := strings.TrimSpace(at.GetSymbol())
	switch {
	case symbol == "" && (at.GetLine() == 0 || at.GetCharacter() == 0):
		return found, messages.InvalidArgument.Errorf("give symbol, or both line and character, which count from 1")
	case symbol == "" || at.GetLine() != 0:
		position := &messages.Position{Line: at.GetLine(), Character: at.GetCharacter()}
		if symbol != "" {
			position.Character = 1 // only the line has to exist
		}
		offset, err := c.document.User.Locate(position)
		if err != nil {
			return found, err
		}
		found = c.spot(offset)
	}
	if err := c.require(method, what); err != nil {
		return found, err
	}
	if err := c.strategy.Settle(ctx); err != nil || symbol == "" {
		return found, err
	}
	return c.findSymbol(ctx, symbol, at)
}
