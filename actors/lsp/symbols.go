package lsp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lsproute"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (r request) symbols(ctx context.Context, m *messages.SymbolsRequest) (*messages.SymbolsResult, error) {
	query := strings.TrimSpace(m.GetQuery())
	if query != "" && m.GetFilePath() == "" {
		return r.searchBelow(ctx, r.caller.GetWorkspace(), query)
	}
	if query != "" {
		// A folder picks the projects in it.
		if named, err := r.locate(ctx, m.GetFilePath()); err == nil && named.isFolder {
			return r.searchBelow(ctx, named.path, query)
		}
	}
	path, targets, err := r.route(ctx, m.GetFilePath())
	if err != nil {
		return nil, err
	}
	result, _, err := firstAble[*messages.SymbolsResult](ctx, r, targets, &messages.SymbolsRequest{FilePath: path, Query: query})
	if err != nil {
		return nil, err
	}
	if query != "" {
		rank(result)
	}
	return result, nil
}

// searchBelow asks the server of each project whose text has the query, so
// that no other is started.
func (r request) searchBelow(ctx context.Context, folder, query string) (*messages.SymbolsResult, error) {
	name := query[strings.LastIndexAny(query, ".:")+1:]
	mention := env.Query{Folder: folder, Text: name, AnyCase: true, Roughly: true}
	sources, err := r.sources(ctx, mention)
	if err != nil {
		return nil, err
	}
	merged := &messages.SymbolsResult{Query: query}
	asked := map[lsproute.Target]bool{}
	var (
		answered bool
		failure  error
	)
	for _, s := range sources {
		main := s.targets[0]
		if asked[main] || main.Companion || main.Profile != nil && main.Profile.ServesData {
			continue
		}
		if raw, _ := r.env.ReadFile(ctx, s.path, env.MaxSearchBytes); !mention.Matches(string(raw)) { // what cannot be read matches nothing
			continue
		}
		asked[main] = true
		found, err := ask[*messages.SymbolsResult](ctx, r, main, &messages.SymbolsRequest{FilePath: s.path, Query: query})
		switch {
		case err == nil:
			answered = true
		case messages.CodeOf(err) != messages.LSPUnsupported:
			failure = cmp.Or(failure, err)
			merged.Gaps = append(merged.Gaps, err.Error())
		}
		merged.Symbols = append(merged.Symbols, found.GetSymbols()...)
		merged.Gaps = append(merged.Gaps, found.GetGaps()...)
	}
	if !answered && failure != nil {
		return nil, failure
	}
	rank(merged)
	return merged, ctx.Err()
}

// rank puts exact names first, then those that hold the query, then loose
// matches, and drops what two projects both report.
func rank(result *messages.SymbolsResult) {
	query := result.GetQuery()
	distance := func(s *messages.Symbol) int {
		name := strings.TrimSuffix(s.GetName(), "()")
		switch {
		case name == query || strings.HasSuffix(name, "."+query):
			return 0
		case strings.EqualFold(name, query):
			return 1
		case strings.Contains(strings.ToLower(name), strings.ToLower(query)):
			return 2
		}
		return 3
	}
	type key struct {
		path, name   string
		line, column int32
	}
	seen := map[key]bool{}
	result.Symbols = slices.DeleteFunc(result.Symbols, func(s *messages.Symbol) bool {
		k := key{s.GetPath(), s.GetName(), s.GetPosition().GetLine(), s.GetPosition().GetCharacter()}
		repeat := seen[k]
		seen[k] = true
		return repeat
	})
	slices.SortStableFunc(result.Symbols, func(a, b *messages.Symbol) int { return distance(a) - distance(b) })
}
