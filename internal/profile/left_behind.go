package profile

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/identifier"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

// leftBehind returns those of the files in which an edit leaves a name in code,
// where what the name refers to is suspect.
func (s *Server) leftBehind(ctx context.Context, v *mirror.Visit, name string, edit lspclient.WorkspaceEdit, files []string,
	suspect func(*mirror.Document, lspclient.Locations) bool,
) (left []string, err error) {
	steps := edit.Steps()
	for _, d := range openAll(ctx, v, files[:min(len(files), maxOpenedMentions)]) {
		for offset := range identifier.All(d.Text.Text, name) {
			here := lspclient.RangeOf(d.ServerRange(mirror.Span{Start: offset, End: offset + len(name)}))
			if !inCode(d.Text.Text, offset) || renames(steps, lspclient.Location{File: lspclient.File(d.Path), Range: here}) {
				continue
			}
			var targets lspclient.Locations
			if err := s.Request(ctx, protocol.MethodTextDocumentDefinition, at(d, offset), &targets); err != nil {
				return nil, err
			}
			if suspect(d, targets) {
				left = append(left, d.Path)
				break
			}
		}
	}
	return left, nil
}

// inCode is a rough test for the comments and strings of languages like C.
func inCode(text string, offset int) bool {
	before := text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return !strings.Contains(line, "//") && strings.Count(line, `"`)%2 == 0 && strings.LastIndex(before, "/*") <= strings.LastIndex(before, "*/")
}

// renames reports whether an edit touches the name at target. A server may
// replace only the letters that differ.
func renames(steps []lspclient.Step, target lspclient.Location) bool {
	return slices.ContainsFunc(steps, func(step lspclient.Step) bool {
		return step.Document.File == target.File && slices.ContainsFunc(step.Edits, func(e lspclient.TextEdit) bool {
			return e.Range != nil && e.Range.Touches(target.Range)
		})
	})
}
