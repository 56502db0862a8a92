package lsp

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// Handle implements supervisor.Child.
func (s *server) Handle(ctx context.Context, request proto.Message) (proto.Message, error) {
	s.calls.Add(1)
	defer s.calls.Add(-1)
	defer s.used.Store(true)
	result, err := s.dispatch(ctx, request)
	switch {
	case err == nil:
		s.memory.documents.Store(new(s.mirror.Recent(replayedDocuments)))
		return result, nil
	case errors.Is(err, mirror.ErrStale):
		return nil, fmt.Errorf("%w: %w", supervisor.ErrRestart, err)
	case errors.Is(err, lspwire.ErrClosed):
		return nil, fmt.Errorf("%w: %w", supervisor.ErrLost, s.cause(err))
	}
	return nil, err
}

func (s *server) dispatch(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch r := request.(type) {
	case *messages.DiagnosticsRequest:
		return s.diagnose(ctx, r.GetFilePath())
	case *messages.FormatRequest:
		return visit(ctx, s, r.GetFilePath(), func(c call) (*messages.Proposal, error) { return c.format(ctx, r) })
	case *messages.RenameRequest:
		return visit(ctx, s, r.GetFilePath(), func(c call) (*messages.Proposal, error) { return c.rename(ctx, r) })
	case *messages.SymbolsRequest:
		return visit(ctx, s, r.GetFilePath(), func(c call) (*messages.SymbolsResult, error) { return c.symbols(ctx, r.GetQuery()) })
	case *messages.NavigateRequest:
		return visit(ctx, s, r.GetFilePath(), func(c call) (*messages.NavigateResult, error) { return c.navigate(ctx, r) })
	case *messages.HoverRequest:
		return visit(ctx, s, r.GetFilePath(), func(c call) (*messages.HoverResult, error) { return c.hover(ctx, r) })
	case *messages.ImportQuery:
		return visit(ctx, s, r.GetSource(), func(c call) (*messages.Proposal, error) { return c.move(ctx, r) })
	case *messages.Sweep:
		return visit(ctx, s, "", func(c call) (*messages.DiagnosticsResult, error) { return c.sweep(ctx, r) })
	case *messages.Recollection:
		return visitWith(ctx, s, wholeGate, "", func(c call) (*messages.DiagnosticsResult, error) { return c.recollect(ctx, r) })
	case *messages.ActionQuery:
		return visit(ctx, s, r.GetPath(), func(c call) (*messages.ActionList, error) { return c.listActions(ctx, r) })
	case *messages.ActionChoice:
		return visitWith(ctx, s, wholeGate, r.GetQuery().GetPath(), func(c call) (*messages.Proposal, error) { return c.applyAction(ctx, r) })
	}
	return nil, messages.Internal.Errorf("a language server cannot answer %T", request)
}

// call is one request's hold on a warm server that has seen all that is on disk.
type call struct {
	*server
	visit    *mirror.Visit
	document *mirror.Document
}

func visit[Result any](ctx context.Context, s *server, path string, work func(call) (Result, error)) (Result, error) {
	return visitWith(ctx, s, 1, path, work)
}

func visitWith[Result any](ctx context.Context, s *server, share int64, path string, work func(call) (Result, error)) (result Result, err error) {
	select {
	case <-s.warm:
	case <-ctx.Done():
		return result, ctx.Err()
	}
	if err := s.gate.Acquire(ctx, share); err != nil {
		return result, err
	}
	defer s.gate.Release(share)

	c := call{server: s}
	if c.visit, err = s.mirror.Visit(ctx); err != nil {
		return result, err
	}
	defer c.visit.End(ctx)
	if path != "" {
		if c, err = c.about(ctx, path); err != nil {
			return result, err
		}
	}
	return work(c)
}

// about returns the call with another document.
func (c call) about(ctx context.Context, path string) (_ call, err error) {
	c.document, err = c.visit.Open(ctx, path)
	return c, err
}

func (s *server) name(path string) string { return paths.Relative(s.target.Workspace, path) }

func (s *server) names(files []string) []string {
	names := make([]string, len(files))
	for i, path := range files {
		names[i] = s.name(path)
	}
	return names
}

func (s *server) require(method, what string) error {
	if s.client.Offers(method) {
		return nil
	}
	return messages.LSPUnsupported.Errorf("%s cannot %s", s.target.ID, what)
}
