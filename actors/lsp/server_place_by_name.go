package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/identifier"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxOccurrences bounds the uses of a name that are looked up to see whether they
// mean one thing.
const maxOccurrences = 2000

// findSymbol looks on the given line, among the file's declarations, among its
// uses, and then in the project. It never picks one of several.
func (c call) findSymbol(ctx context.Context, symbol string, at placed) (spot, error) {
	parts := nameParts(symbol)
	if len(parts) == 0 {
		return spot{}, messages.InvalidArgument.Errorf("symbol is %q; give a name such as Close or Server.Close", symbol)
	}
	declared, err := c.declarations(ctx, c.document.Path, c.document.Text)
	if err != nil {
		return spot{}, err
	}
	declared = slices.DeleteFunc(declared, func(d declaration) bool { return !endsWith(d.parts, parts) })
	uses := c.uses(parts)

	if line := at.GetLine(); line != 0 {
		lineOf := func(offset int) int32 { return c.document.User.Place(offset).GetLine() }
		onLine := slices.DeleteFunc(slices.Clone(declared), func(d declaration) bool { return lineOf(d.offset) != line })
		uses = slices.DeleteFunc(c.uses(parts[len(parts)-1:]), func(s spot) bool { return lineOf(s.offset) != line })
		if exact := slices.IndexFunc(uses, func(s spot) bool { return s.position().GetCharacter() == at.GetCharacter() }); exact >= 0 {
			return uses[exact], nil
		}
		if len(onLine) > 0 || len(uses) > 0 {
			declared = onLine
		} else if around := slices.DeleteFunc(slices.Clone(declared), func(d declaration) bool {
			return line < lineOf(d.span.Start) || line > lineOf(d.span.End)
		}); len(around) > 0 {
			declared = around
		}
	}

	var candidates []candidate
	for _, d := range declared {
		candidates = append(candidates, candidate{c.spot(d.offset), d.kind + " " + d.name()})
	}
	if len(candidates) == 0 {
		for _, use := range uses {
			candidates = append(candidates, candidate{use, ""})
		}
	}
	if candidates, err = c.distinct(ctx, candidates, len(declared) > 0 || at.GetLine() != 0); err == nil && len(candidates) == 0 {
		candidates, err = c.declaredElsewhere(ctx, parts)
	}
	switch {
	case err != nil:
		return spot{}, err
	case len(candidates) == 0:
		return spot{}, messages.InvalidArgument.Errorf("no symbol %q is declared or used in %s, or declared in its project; lsp_symbols lists what there is",
			symbol, c.name(c.document.Path))
	case len(candidates) > 1:
		return spot{}, ambiguous(symbol, candidates)
	}
	return candidates[0].spot, nil
}

// candidate is a spot that a name may mean.
type candidate struct {
	spot
	// label is empty for a use.
	label string
}

func ambiguous(symbol string, candidates []candidate) error {
	var list strings.Builder
	for _, c := range candidates[:min(len(candidates), maxNamed)] {
		at := c.position()
		label := cmp.Or(c.label, sourceLine(c.document.Text, c.offset))
		fmt.Fprintf(&list, "\n  %s:%d:%d %s", c.call.name(c.document.Path), at.GetLine(), at.GetCharacter(), label)
	}
	if more := len(candidates) - maxNamed; more > 0 {
		fmt.Fprintf(&list, "\n  and %d more", more)
	}
	return messages.LSPAmbiguousSymbol.Errorf("%q names %d things; qualify it, or add the file and line of one:%s", symbol, len(candidates), &list)
}

// uses returns where the document spells out a name, qualifiers and all.
func (c call) uses(parts []string) (spots []spot) {
	text := c.document.Text.Text
	for offset := range identifier.All(text, parts[len(parts)-1]) {
		before, qualified := text[:offset], true
		for _, part := range slices.Backward(parts[:len(parts)-1]) {
			joined := strings.TrimRight(before, ".:->?")
			qualified = qualified && joined != before && identifier.At(joined, len(joined)) == part
			before = strings.TrimSuffix(joined, part)
		}
		if qualified {
			spots = append(spots, c.spot(offset))
		}
	}
	return spots
}

// distinct keeps one candidate for each thing that they refer to. One that refers
// to nothing is in a comment or a string, and is dropped unless sure is set.
func (c call) distinct(ctx context.Context, candidates []candidate, sure bool) ([]candidate, error) {
	if len(candidates) == 1 && sure || !c.client.Offers(protocol.MethodTextDocumentDefinition) {
		return candidates, nil
	}
	type point struct {
		file lspclient.File
		at   protocol.Position
	}
	seen := map[point]bool{}
	var kept, unresolved []candidate
	for _, next := range candidates[:min(len(candidates), maxOccurrences)] {
		var targets lspclient.Locations
		err := c.client.Request(ctx, protocol.MethodTextDocumentDefinition, next.params(), &targets)
		if _, refused := errors.AsType[*lspclient.Refusal](err); err != nil && !refused {
			return nil, err
		}
		switch {
		case len(targets) == 0 && next.label != "":
			kept = append(kept, next)
		case len(targets) == 0:
			unresolved = append(unresolved, next)
		default:
			// clangd leads from a definition to its declaration, and back.
			self, target := point{lspclient.File(next.document.Path), next.params().Position}, point{targets[0].File, targets[0].Range.Start.Protocol()}
			if !seen[self] && !seen[target] {
				kept = append(kept, next)
			}
			seen[self], seen[target] = true, true
		}
	}
	if len(kept) == 0 && sure {
		return unresolved, nil
	}
	return kept, nil
}

// declaredElsewhere finds a name's declarations in the project's other files.
func (c call) declaredElsewhere(ctx context.Context, parts []string) (candidates []candidate, err error) {
	if !c.client.Offers(protocol.MethodWorkspaceSymbol) {
		return nil, nil
	}
	matches, err := c.search(ctx, parts[len(parts)-1])
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, match := range matches.GetSymbols() {
		if seen[match.GetPath()] || !endsWith(nameParts(match.GetName()), parts[len(parts)-1:]) {
			continue
		}
		seen[match.GetPath()] = true
		other, err := c.about(ctx, paths.Resolve(c.target.Workspace, match.GetPath()))
		if err != nil {
			continue // not text, or gone
		}
		declared, err := c.declarations(ctx, other.document.Path, other.document.Text)
		if err != nil {
			return nil, err
		}
		for _, d := range declared {
			if endsWith(d.parts, parts) {
				candidates = append(candidates, candidate{other.spot(d.offset), d.kind + " " + d.name()})
			}
		}
	}
	return c.distinct(ctx, candidates, true)
}
