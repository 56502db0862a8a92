package lsp

import (
	"context"
	"maps"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/style"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (c call) format(ctx context.Context, request *messages.FormatRequest) (*messages.Proposal, error) {
	if err := c.requireUTF8(); err != nil {
		return nil, err
	}
	if err := c.strategy.Formattable(ctx, c.document); err != nil {
		return nil, err
	}
	wanted, err := style.For(ctx, c.env, c.document.Path)
	if err != nil {
		return nil, err
	}
	options := map[string]any{"tabSize": 2, "insertSpaces": true}
	maps.Copy(options, c.target.FormattingOptions)
	maps.Copy(options, wanted.Options)

	draft := c.newDraft()
	var edits []lspclient.TextEdit
	if request.GetRange() == nil {
		edits, err = c.formatFile(ctx, options)
	} else {
		edits, err = c.formatRange(ctx, request.GetRange(), options)
	}
	if err == nil && len(edits) == 0 {
		err = c.strategy.Unformatted(ctx, c.visit, c.document)
	}
	if err == nil {
		err = c.draftStep(ctx, draft, lspclient.EditOf(c.document.Path, edits))
	}
	if err == nil && request.GetRange() == nil && wanted.Style != (edit.Style{}) {
		err = draft.Restyle(ctx, c.document.Path, wanted.Style)
	}
	if err != nil {
		return nil, err
	}
	return c.propose(ctx, draft)
}

// formatParams has free-form options, which the protocol allows and its Go type does not.
type formatParams struct {
	TextDocument protocol.TextDocumentIdentifier `json:"textDocument"`
	Range        *protocol.Range                 `json:"range,omitzero"`
	Options      map[string]any                  `json:"options"`
}

func (c call) formatFile(ctx context.Context, options map[string]any) (edits []lspclient.TextEdit, err error) {
	if err := c.require(protocol.MethodTextDocumentFormatting, "format"); err != nil {
		return nil, err
	}
	if c.profile.FormatsByRange {
		return c.formatSpan(ctx, mirror.Span{End: len(c.document.File.Text)}, options)
	}
	err = c.client.Request(ctx, protocol.MethodTextDocumentFormatting, formatParams{TextDocument: c.document.Identifier(), Options: options}, &edits)
	return edits, err
}

func (c call) formatSpan(ctx context.Context, span mirror.Span, options map[string]any) (edits []lspclient.TextEdit, err error) {
	params := formatParams{TextDocument: c.document.Identifier(), Range: new(c.document.ServerRange(span)), Options: options}
	err = c.client.Request(ctx, protocol.MethodTextDocumentRangeFormatting, params, &edits)
	return edits, err
}

func (c call) formatRange(ctx context.Context, wanted *messages.Range, options map[string]any) (edits []lspclient.TextEdit, err error) {
	span, err := c.document.Locate(wanted)
	if err != nil {
		return nil, err
	}
	if c.client.Offers(protocol.MethodTextDocumentRangeFormatting) {
		return c.formatSpan(ctx, span, options)
	}
	if edits, err = c.formatFile(ctx, options); err != nil {
		return nil, err
	}
	edits, separable := editsOnLines(c.document.Text, edits, span)
	if !separable {
		return nil, messages.LSPUnsupported.Errorf("%s formats only whole files, and its changes to this range depend on others outside it; leave range out", c.target.ID)
	}
	return edits, nil
}

// editsOnLines keeps those of a whole file's edits that start on the lines of a
// span. They can stand without the rest if they end there too, and if either
// they or the rest change nothing but white space: a sorted import is a deletion
// and an insertion, and one of them alone breaks the file.
func editsOnLines(text *mirror.Text, edits []lspclient.TextEdit, span mirror.Span) (kept []lspclient.TextEdit, separable bool) {
	first := strings.LastIndexByte(text.Text[:span.Start], '\n') + 1
	last := max(span.End-1, span.Start)
	end := len(text.Text)
	if rest := strings.IndexByte(text.Text[last:], '\n'); rest >= 0 {
		end = last + rest + 1
	}
	var keptMovesCode, restMovesCode bool
	for _, e := range edits {
		if e.Range == nil || e.NewText == nil {
			return edits, true // for the draft to refuse
		}
		at := text.Span(*e.Range)
		movesCode := visible(text.Text[at.Start:at.End]) != visible(*e.NewText)
		switch inside := at.Start >= first && at.Start < end; {
		case (inside && at.End > end || at.Start < first && at.End > first) && strings.TrimSpace(text.Text[at.Start:at.End]) != "":
			return nil, false
		case inside || at.Start < first && at.End > first:
			kept, keptMovesCode = append(kept, e), keptMovesCode || movesCode
		default:
			restMovesCode = restMovesCode || movesCode
		}
	}
	return kept, !keptMovesCode || !restMovesCode
}

func visible(text string) string { return strings.Join(strings.Fields(text), "") }
