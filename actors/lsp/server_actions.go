package lsp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// action is a CodeAction or a bare Command.
type action struct {
	Title     string `json:"title"`
	Kind      string `json:"kind"`
	Preferred bool   `json:"isPreferred"`
	Disabled  *struct {
		Reason string `json:"reason"`
	} `json:"disabled"`
	Edit *lspclient.WorkspaceEdit `json:"edit"`

	command *command
	// raw is what to send back to have the action resolved.
	raw jsontext.Value
}

type command struct {
	Name      string           `json:"command"`
	Arguments []jsontext.Value `json:"arguments,omitzero"`
}

func (a *action) UnmarshalJSON(data []byte) error {
	type plain action
	var nested struct {
		Command *command `json:"command"`
	}
	if lspwire.Unmarshal(data, &nested) == nil {
		a.command, a.raw = nested.Command, bytes.Clone(data)
	} else if err := lspwire.Unmarshal(data, &a.command); err != nil {
		return err
	}
	return lspwire.Unmarshal(data, (*plain)(a))
}

// isKind follows the protocol's hierarchy, in which "refactor" covers "refactor.extract".
func isKind(kind, wanted string) bool { return kind == wanted || strings.HasPrefix(kind, wanted+".") }

func (c call) actions(ctx context.Context, query *messages.ActionQuery) ([]action, mirror.Span, error) {
	span := mirror.Span{End: len(c.document.Text.Text)}
	err := c.require(protocol.MethodTextDocumentCodeAction, "offer code actions")
	if err == nil && query.GetRange() != nil {
		span, err = c.document.Locate(query.GetRange())
	}
	if err != nil {
		return nil, span, err
	}
	report, err := c.report(ctx)
	if err != nil {
		return nil, span, err
	}
	asked := c.document.ServerRange(span)
	about := map[string]any{
		"triggerKind": protocol.CodeActionTriggerKindInvoked,
		"diagnostics": slices.DeleteFunc(slices.Clone(report.Diagnostics), func(d lspclient.Diagnostic) bool {
			return !d.Range.Touches(lspclient.RangeOf(asked))
		}),
	}
	if query.GetKind() != "" {
		about["only"] = []string{query.GetKind()}
	}
	var offered []action
	params := map[string]any{"textDocument": c.document.Identifier(), "range": asked, "context": about}
	err = c.client.Request(ctx, protocol.MethodTextDocumentCodeAction, params, &offered)
	return slices.DeleteFunc(offered, func(a action) bool { return !c.isUsable(a, query.GetKind()) }), span, err
}

// isUsable drops what a server offers despite the filter, and what needs an editor.
func (c call) isUsable(a action, kind string) bool {
	hidden := slices.ContainsFunc(c.profile.HiddenActions, func(hidden string) bool { return isKind(a.Kind, hidden) })
	editorOnly := a.raw == nil && !c.client.HasCommand(a.command.Name)
	return !hidden && !editorOnly && (kind == "" || isKind(a.Kind, kind))
}

func (c call) listActions(ctx context.Context, query *messages.ActionQuery) (*messages.ActionList, error) {
	offered, span, err := c.actions(ctx, query)
	if err != nil {
		return nil, err
	}
	list := &messages.ActionList{Range: c.document.UserRange(span), Digests: map[string][]byte{c.document.Path: digest(c.document.Text)}}
	for _, a := range offered {
		listed := &messages.CodeAction{Title: a.Title, Kind: a.Kind, Preferred: a.Preferred, Server: c.target.ID}
		if a.Disabled != nil {
			listed.Unavailable = cmp.Or(a.Disabled.Reason, "the server gives no reason")
		}
		if a.Edit != nil {
			files := a.Edit.EditedFiles()
			listed.Files = int32(len(files))
			for _, path := range files {
				if _, known := list.Digests[path]; !known {
					list.Digests[path] = c.digestOnDisk(ctx, path)
				}
			}
		}
		list.Actions = append(list.Actions, listed)
	}
	return list, nil
}

func digest(text *mirror.Text) []byte {
	sum := sha256.Sum256([]byte(text.Text))
	return sum[:]
}

// digestOnDisk is empty for a file that is not there.
func (c call) digestOnDisk(ctx context.Context, path string) []byte {
	text, err := c.mirror.Read(ctx, path)
	if err != nil {
		return nil
	}
	return digest(text)
}

func (c call) requireAsListed(ctx context.Context, choice *messages.ActionChoice, files ...string) error {
	for _, path := range files {
		if listed, known := choice.GetDigests()[path]; known && !bytes.Equal(listed, c.digestOnDisk(ctx, path)) {
			return messages.LSPWriteConflict.Errorf("%s has changed since the actions were listed; nothing was written. List them again", c.name(path))
		}
	}
	return nil
}

func (c call) applyAction(ctx context.Context, choice *messages.ActionChoice) (*messages.Proposal, error) {
	if err := cmp.Or(c.requireUTF8(), c.requireAsListed(ctx, choice, c.document.Path)); err != nil {
		return nil, err
	}
	chosen, err := c.resolve(ctx, choice)
	if err == nil && chosen.Edit != nil && c.openDoubtful(ctx, *chosen.Edit) {
		chosen, err = c.resolve(ctx, choice)
	}
	if err != nil {
		return nil, err
	}

	draft := c.newDraft()
	if chosen.Edit != nil {
		if err := c.draft(ctx, draft, *chosen.Edit); err != nil {
			return nil, err
		}
	}
	// Any other command is the editor's, such as one that starts a rename box.
	if chosen.command != nil && c.client.HasCommand(chosen.command.Name) {
		if err := c.runCommand(ctx, draft, chosen, choice.GetPreview()); err != nil {
			return nil, err
		}
	} else if chosen.Edit == nil {
		return nil, messages.LSPUnsupported.Errorf("%q makes no edit; it only works in an editor", chosen.Title)
	}
	proposal, err := c.propose(ctx, draft)
	if err != nil {
		return nil, err
	}
	return proposal, c.requireAsListed(ctx, choice, edit.Paths(proposal.GetPlan())...)
}

// resolve finds the chosen action again, with its edit.
func (c call) resolve(ctx context.Context, choice *messages.ActionChoice) (action, error) {
	offered, _, err := c.actions(ctx, choice.GetQuery())
	if err != nil {
		return action{}, err
	}
	twins := slices.DeleteFunc(offered, func(a action) bool { return a.Title != choice.GetTitle() || a.Kind != choice.GetKind() })
	if int(choice.GetTwinsBefore()) >= len(twins) {
		return action{}, messages.LSPWriteConflict.Errorf("%s no longer offers %q, since other files have changed; nothing was written. List the actions again", c.target.ID, choice.GetTitle())
	}
	chosen := twins[choice.GetTwinsBefore()]
	if chosen.Edit != nil || chosen.raw == nil || !c.client.ResolvesActions() {
		return chosen, nil
	}
	var resolved action
	err = c.client.Request(ctx, protocol.MethodCodeActionResolve, chosen.raw, &resolved)
	chosen.Edit, chosen.command = resolved.Edit, cmp.Or(resolved.command, chosen.command)
	return chosen, err
}
