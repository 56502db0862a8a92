package pluginhost

import (
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxCardBytes bounds what a call adds to the session's stored history.
const maxCardBytes = 512 << 10

// hunks takes unified diffs apart for the harness's diff card. A card stands in
// for the result's text, so where it could not show every change there is none.
func hunks(files []*messages.FileEdit) []*messages.Hunk {
	var all []*messages.Hunk
	size := 0
	for _, file := range files {
		if size += len(file.GetDiff()); size > maxCardBytes || file.GetDiff() == "" {
			return nil
		}
		all = append(all, runs(file)...)
	}
	return all
}

// runs returns each run of changed lines. The lines around it are left out,
// since the card would paint and count them as changed.
func runs(file *messages.FileEdit) []*messages.Hunk {
	var all []*messages.Hunk
	var before, after strings.Builder
	_, body, _ := strings.Cut(file.GetDiff(), "\n@@")
	for line := range strings.Lines("@@" + body + " \n") {
		text := strings.TrimRight(line[1:], "\r\n") + "\n"
		switch {
		case line[0] == '-':
			before.WriteString(text)
		case line[0] == '+':
			after.WriteString(text)
		case line[0] != '\\' && before.Len()+after.Len() > 0:
			hunk := &messages.Hunk{Path: file.GetPath(), NewText: after.String()}
			if before.Len() > 0 {
				hunk.OldText = new(before.String())
			}
			all = append(all, hunk)
			before.Reset()
			after.Reset()
		}
	}
	return all
}
