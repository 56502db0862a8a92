package ide

import (
	"context"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (h *Handler) open(ctx context.Context, caller *messages.Caller, request *messages.IdeOpenRequest) (*messages.IdeOpenResult, error) {
	if request.GetLine() < 0 {
		return nil, messages.InvalidArgument.Errorf("line is %d; lines count from 1", request.GetLine())
	}
	m, a, err := h.connect(ctx, opening)
	if err != nil {
		return nil, err
	}
	own, err := m.file(request.GetFilePath())
	if err != nil {
		return nil, err
	}
	// For a missing file, Emacs would open a new buffer and report success.
	file, err := h.read(ctx, caller, own, request.GetLine() > 0)
	if err != nil {
		return nil, err
	} else if !file.GetIsFile() {
		return nil, messages.FSNotRegularFile.Errorf("%s is not a file; give the path of one", m.place.relative(own))
	}

	result := &messages.IdeOpenResult{Ide: m.name, Path: m.place.relative(own)}
	tool, arguments := a.first(opening.theirs...), map[string]any{"filePath": m.spelt(own)}
	if tool == openFilesTool {
		arguments = map[string]any{"file_paths": []string{m.spelt(own)}}
	}
	if line := request.GetLine(); line > 0 {
		start, err := position.NewMapper(file.GetText(), position.Dialect{}).Locate(&messages.Position{Line: line, Character: 1})
		if err != nil {
			return nil, err
		}
		switch landmark := landmarkAt(file.GetText(), start); {
		case a.takes(tool, "startLine"):
			arguments["startLine"], result.Line = int(line)+a.lineShift, line
		case a.takes(tool, "startText") && landmark != "":
			arguments["startText"], result.Line = landmark, line
		}
	}
	ctx, cancel := h.limit(ctx, false)
	defer cancel()
	_, err = h.call(ctx, m, tool, arguments)
	return result, err
}

func (h *Handler) read(ctx context.Context, caller *messages.Caller, own string, wantText bool) (*messages.IdeReadResult, error) {
	return messages.Expect[*messages.IdeReadResult](h.service.options.Files(ctx, caller, &messages.IdeReadRequest{Path: own, WantText: wantText}))
}

// landmarkAt returns the fewest lines from start that occur nowhere before it, or
// "". VS Code can be sent only to the first occurrence of a text.
func landmarkAt(text string, start int) string {
	const maxLines = 20
	end, lines := start, 0
	for line := range strings.Lines(text[start:]) {
		end += len(line)
		if landmark := strings.TrimRight(text[start:end], "\r\n"); landmark != "" && strings.Index(text, landmark) == start {
			return landmark
		}
		if lines++; lines == maxLines {
			break
		}
	}
	return ""
}
