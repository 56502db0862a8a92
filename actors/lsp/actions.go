package lsp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/lsproute"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxListings bounds the files whose last list of actions a session remembers.
const maxListings = 32

// listing is a list of actions as the caller saw it.
type listing struct {
	query   *messages.ActionQuery
	span    *messages.Range
	actions []*messages.CodeAction
	digests map[string][]byte
	// spent is set once an action was applied from it or found out of date. A
	// number still means what it did in this list, but a title starts afresh.
	spent bool
}

func (r request) codeAction(ctx context.Context, m *messages.CodeActionRequest) (*messages.CodeActionResult, error) {
	path, targets, err := r.route(ctx, m.GetFilePath())
	if err != nil {
		return nil, err
	}
	choice := strings.TrimSpace(m.GetApply())
	if choice != "" && !m.GetDryRun() && r.caller.GetMode() == messages.Mode_MODE_READ_ONLY {
		// Refused now, since an action's command may write by itself.
		return nil, messages.FSSandboxDenied.Errorf("this session is read-only, so no action can be applied; dry_run shows what it would change")
	}
	list := r.recall(path, m, choice)
	if list == nil {
		if list, err = r.list(ctx, path, targets, m); err != nil {
			return nil, err
		}
	}
	result := &messages.CodeActionResult{Path: r.name(path), Range: list.span}
	if choice == "" {
		r.remember(list)
		result.Actions = list.actions
		return proto.CloneOf(result), nil
	}

	if result.Applied, err = list.find(choice); err != nil {
		return nil, err
	}
	result.Edit, err = r.apply(ctx, list, result.GetApplied(), targets, m)
	if err == nil && !m.GetDryRun() || messages.CodeOf(err) == messages.LSPWriteConflict {
		r.mu.Lock()
		list.spent = true
		r.mu.Unlock()
	}
	return proto.CloneOf(result), err
}

func (r request) apply(ctx context.Context, list *listing, chosen *messages.CodeAction, targets []lsproute.Target, m *messages.CodeActionRequest) (*messages.EditResult, error) {
	by := slices.IndexFunc(targets, func(t lsproute.Target) bool { return t.ID == chosen.GetServer() })
	if by < 0 {
		return nil, messages.LSPWriteConflict.Errorf("%s no longer serves this file; list the actions again", chosen.GetServer())
	}
	choice := &messages.ActionChoice{
		Query: list.query, Title: chosen.GetTitle(), Kind: chosen.GetKind(), Digests: list.digests,
		Preview: m.GetDryRun(),
	}
	for _, earlier := range list.actions[:chosen.GetNumber()-1] {
		if earlier.GetServer() == chosen.GetServer() && earlier.GetTitle() == chosen.GetTitle() && earlier.GetKind() == chosen.GetKind() {
			choice.TwinsBefore++
		}
	}
	proposal, err := ask[*messages.Proposal](ctx, r, targets[by], choice)
	if err != nil {
		return nil, err
	}
	return r.commit(ctx, proposal.GetPlan(), m.GetDryRun())
}

func (r request) list(ctx context.Context, path string, targets []lsproute.Target, m *messages.CodeActionRequest) (*listing, error) {
	query := &messages.ActionQuery{Path: path, Range: m.GetRange(), Kind: m.GetKind()}
	if query.Range == nil && !isKind(query.GetKind(), "source") {
		verdict, err := r.diagnoseFile(ctx, path, targets)
		if err != nil {
			return nil, err
		}
		if found := verdict.GetDiagnostics(); len(found) > 0 {
			query.Range = found[0].GetRange()
		}
	}
	list := &listing{query: query, digests: map[string][]byte{}}
	answers, err := askAll[*messages.ActionList](ctx, r, targets, query)
	if err != nil {
		return nil, err
	}
	for _, a := range answers {
		if code := messages.CodeOf(a.err); code == messages.LSPUnsupported || code == messages.LSPCommandNotFound {
			continue
		}
		if a.err != nil {
			return nil, a.err
		}
		list.span = a.reply.GetRange()
		list.actions = append(list.actions, a.reply.GetActions()...)
		maps.Copy(list.digests, a.reply.GetDigests())
	}
	if list.span == nil {
		return nil, answers[0].err
	}
	slices.SortStableFunc(list.actions, func(a, b *messages.CodeAction) int { return usefulness(a) - usefulness(b) })
	for i, a := range list.actions {
		a.Number = int32(i + 1)
	}
	return list, nil
}

// usefulness puts fixes first, so that a cut list keeps them. It must not tell
// twins apart, which are found again by their order.
func usefulness(a *messages.CodeAction) int {
	switch {
	case a.GetUnavailable() != "":
		return 2
	case isKind(a.GetKind(), "quickfix"):
		return 0
	}
	return 1
}

func (h *Handler) remember(list *listing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listings = slices.DeleteFunc(h.listings, func(l *listing) bool { return l.query.GetPath() == list.query.GetPath() })
	h.listings = append(h.listings[max(0, len(h.listings)-maxListings+1):], list)
}

// recall returns the list that a choice refers to, or nil if it needs a new one.
func (h *Handler) recall(path string, m *messages.CodeActionRequest, choice string) *listing {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.listings, func(l *listing) bool { return l.query.GetPath() == path })
	if choice == "" || i < 0 {
		return nil
	}
	list := h.listings[i]
	sameRange := m.GetRange() == nil || proto.Equal(m.GetRange(), list.span)
	sameKind := m.GetKind() == "" || m.GetKind() == list.query.GetKind()
	_, notANumber := strconv.Atoi(choice)
	if !sameRange || !sameKind || notANumber != nil && (list.spent || len(list.titled(choice)) == 0) {
		return nil
	}
	return list
}

// titled returns the actions with this title or, if there is none, those whose
// title holds it.
func (l *listing) titled(title string) []*messages.CodeAction {
	keep := func(match func(string) bool) []*messages.CodeAction {
		return slices.DeleteFunc(slices.Clone(l.actions), func(a *messages.CodeAction) bool { return !match(a.GetTitle()) })
	}
	if exact := keep(func(t string) bool { return t == title }); len(exact) > 0 {
		return exact
	}
	return keep(func(t string) bool { return strings.Contains(strings.ToLower(t), strings.ToLower(title)) })
}

func (l *listing) find(choice string) (*messages.CodeAction, error) {
	var matches []*messages.CodeAction
	if number, err := strconv.Atoi(choice); err != nil {
		matches = l.titled(choice)
	} else if number >= 1 && number <= len(l.actions) {
		matches = l.actions[number-1 : number]
	}
	switch {
	case len(l.actions) == 0:
		return nil, messages.InvalidArgument.Errorf("there are no code actions here, so %q cannot be applied; try another range or kind", choice)
	case len(matches) == 0:
		return nil, messages.InvalidArgument.Errorf("no action is %q; there are: %s", choice, titles(l.actions))
	case len(matches) > 1:
		return nil, messages.InvalidArgument.Errorf("%q fits several actions; apply one by its number: %s", choice, titles(matches))
	case matches[0].GetUnavailable() != "":
		return nil, messages.LSPUnsupported.Errorf("%q is unavailable here: %s", matches[0].GetTitle(), matches[0].GetUnavailable())
	}
	return matches[0], nil
}

func titles(actions []*messages.CodeAction) string {
	const most = 12
	var named []string
	for _, a := range actions[:min(len(actions), most)] {
		named = append(named, fmt.Sprintf("%d. %s", a.GetNumber(), a.GetTitle()))
	}
	if len(actions) > most {
		named = append(named, fmt.Sprintf("and %d more", len(actions)-most))
	}
	return strings.Join(named, "; ")
}
