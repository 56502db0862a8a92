package ide

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Annotate warns in an edit's result of the files that the IDE holds unsaved changes to.
func (h *Handler) Annotate(ctx context.Context, _ *messages.Caller, result proto.Message) {
	if written, isWrite := result.(*messages.FsWriteResult); isWrite {
		written.Unsaved = h.Unsaved(ctx, written.GetPath())
	}
	edited, isEdit := result.(interface{ GetEdit() *messages.EditResult })
	if !isEdit || len(edited.GetEdit().GetFiles()) == 0 {
		return
	}
	var names []string
	for _, file := range edited.GetEdit().GetFiles() {
		if names = append(names, file.GetPath()); file.GetOldPath() != "" {
			names = append(names, file.GetOldPath())
		}
	}
	edited.GetEdit().Unsaved = h.Unsaved(ctx, names...)
}

// Unsaved returns those of the files that an IDE holds unsaved changes to, or nil.
// A warning is not worth another client's connection.
func (h *Handler) Unsaved(ctx context.Context, names ...string) *messages.Unsaved {
	ctx, cancel := h.limit(ctx, true)
	defer cancel()
	all, _ := h.matches(ctx) // with no IDE there is nothing to warn of
	for _, m := range all {
		if !m.matched() && !m.nested || !m.dialect.shares && m.now().abilities == nil && !h.service.machine.vacant(m.identity) {
			continue
		}
		_ = h.send(ctx, m, &messages.BridgeRefreshRequest{}, false) // what it last said will do
		if dirty := m.dirty(names); len(dirty) > 0 && m.now().abilities != nil {
			return &messages.Unsaved{Ide: m.name, Paths: dirty}
		}
	}
	return nil
}

func (m *match) dirty(names []string) (dirty []string) {
	p := m.place
	for _, t := range m.snapshot().tabs {
		if !t.dirty || p.own(t.path) == "" {
			continue
		}
		held := p.real(p.own(t.path))
		if slices.ContainsFunc(names, func(name string) bool { return p.same(held, p.real(p.resolve(p.workspace, name))) }) {
			dirty = append(dirty, p.relative(held))
		}
	}
	slices.Sort(dirty)
	return slices.Compact(dirty)
}
