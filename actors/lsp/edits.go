package lsp

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (r request) format(ctx context.Context, m *messages.FormatRequest) (*messages.FormatResult, error) {
	path, targets, err := r.route(ctx, m.GetFilePath())
	if err != nil {
		return nil, err
	}
	// A project that has a formatter means it to be used.
	slices.Reverse(targets)
	proposal, by, err := firstAble[*messages.Proposal](ctx, r, targets, &messages.FormatRequest{FilePath: path, Range: m.GetRange()})
	if messages.CodeOf(err) == messages.LSPUnsupported && len(targets) == 1 {
		err = r.router.Suggest(ctx, path, err)
	}
	if err != nil {
		return nil, err
	}
	done, err := r.commit(ctx, proposal.GetPlan(), m.GetDryRun())
	return &messages.FormatResult{Path: r.name(path), Server: by.ID, Edit: done}, err
}

func (r request) rename(ctx context.Context, m *messages.RenameRequest) (*messages.RenameResult, error) {
	name := strings.TrimSpace(m.GetNewName())
	// Some servers would write whatever they are given into every use.
	if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return nil, messages.InvalidArgument.Errorf("new_name is %q; give the new identifier", m.GetNewName())
	}
	path, targets, err := r.route(ctx, m.GetFilePath())
	if err != nil {
		return nil, err
	}
	asked := proto.CloneOf(m)
	asked.FilePath, asked.NewName = path, name
	proposal, by, err := firstAble[*messages.Proposal](ctx, r, targets, asked)
	if err != nil {
		return nil, err
	}
	done, err := r.commit(ctx, proposal.GetPlan(), m.GetDryRun())
	return &messages.RenameResult{
		Subject: proposal.GetSubject(), NewName: name, Server: by.ID, Edit: done, UnseenFiles: proposal.GetUnseenFiles(),
	}, err
}

// commit is the one place where the lsp_ tools write.
func (r request) commit(ctx context.Context, plan *messages.EditPlan, dryRun bool) (*messages.EditResult, error) {
	if !dryRun && len(plan.GetChanges()) > 0 {
		if err := edit.Write(ctx, r.env, plan, r.caller); err != nil {
			return nil, err
		}
	}
	return &messages.EditResult{Files: edit.Describe(plan, r.caller.GetWorkspace()), DryRun: dryRun}, nil
}
