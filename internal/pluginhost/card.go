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
		for _, hunk := range strings.Split(file.GetDiff(), "\n@@ ")[1:] {
			_, body, _ := strings.Cut(hunk, "\n")
			all = append(all, sides(file.GetPath(), body))
		}
	}
	return all
}

func sides(path, body string) *messages.Hunk {
	var before, after []string
	for line := range strings.Lines(body) {
		text := strings.TrimRight(line[1:], "\r\n")
		if line[0] == ' ' || line[0] == '-' {
			before = append(before, text)
		}
		if line[0] == ' ' || line[0] == '+' {
			after = append(after, text)
		}
	}
	hunk := &messages.Hunk{Path: path, NewText: strings.Join(after, "\n")}
	if before != nil {
		hunk.OldText = new(strings.Join(before, "\n"))
	}
	return hunk
}
