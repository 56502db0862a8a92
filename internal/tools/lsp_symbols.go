package tools

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func lspSymbols() *tool {
	return &tool{
		Info: Info{
			Name:        "lsp_symbols",
			Title:       "Outline or find symbols",
			Description: "Outline a file's declarations or, with query, find declarations by name in the workspace. Give file_path, query or both.",
			ReadOnly:    true,
			Idempotent:  true,
		},
		request: (*messages.SymbolsRequest)(nil),
		arguments: []argument{
			{name: "file_path", kind: textKind, description: "The file to outline. With query, it only picks the language and project."},
			{name: "query", kind: textKind, description: "A name, or part of one."},
		},
		validate: func(message proto.Message) error {
			if request := message.(*messages.SymbolsRequest); request.GetFilePath() == "" && request.GetQuery() == "" {
				return messages.InvalidArgument.Errorf("file_path and query are both missing; give file_path to outline a file, or query to search the workspace")
			}
			return nil
		},
		present: func(_, result proto.Message, limits *config.LSP) view {
			return symbolList{result.(*messages.SymbolsResult), limits.MaxSymbols}
		},
	}
}

type symbolList struct {
	result *messages.SymbolsResult
	limit  int
}

func (l symbolList) entries() int { return min(len(l.result.GetSymbols()), l.limit) }

// outermost returns keep of the symbols, in their order. An outline loses its
// deepest levels first, so that one function's locals do not hide the next.
func (l symbolList) outermost(keep int) []*messages.Symbol {
	all := l.result.GetSymbols()
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(all[a].GetDepth(), all[b].GetDepth()) })
	kept := make([]*messages.Symbol, keep)
	for i, index := range slices.Sorted(slices.Values(order[:keep])) {
		kept[i] = all[index]
	}
	return kept
}

func (l symbolList) draw(p *page, keep int) {
	search := l.result.GetQuery() != ""
	if search {
		p.put(Heading, `"`, l.result.GetQuery(), `" in workspace`)
	} else {
		p.put(Heading, l.result.GetPath())
	}
	total := len(l.result.GetSymbols()) + int(l.result.GetOmitted())
	if total == 0 {
		p.line(Plain, ": no symbols found")
	} else {
		p.line(Plain, ": ", counted(total, "symbol"))
	}
	for _, symbol := range l.outermost(keep) {
		p.put(Plain, strings.Repeat("  ", 1+max(0, int(symbol.GetDepth()))))
		p.put(Note, symbol.GetKind())
		p.put(Plain, " ", symbol.GetName(), " ")
		if search {
			p.put(Faint, symbol.GetPath(), ":")
		}
		p.put(Faint, positionText(symbol.GetPosition()))
		if symbol.GetContainer() != "" {
			p.put(Faint, " (in ", symbol.GetContainer(), ")")
		}
		p.line(Plain)
	}
	if keep < total {
		p.line(Faint, "  … ", counted(total-keep, "more symbol"), " not shown (", limitName(keep, l.entries(), "maxSymbols"), "); narrow with query")
	}
	for _, gap := range l.result.GetGaps() {
		p.put(Warning, "not searched:")
		p.line(Plain, " ", gap)
	}
}

func (l symbolList) cut(keep, _ int) proto.Message {
	cut := shallowCopy(l.result)
	cut.Omitted += int32(len(cut.Symbols) - keep)
	cut.Symbols = l.outermost(keep)
	return cut
}
