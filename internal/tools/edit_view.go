package tools

import (
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// editView shows what a tool wrote. Its entries are the names of the files,
// and then the lines of their diffs: which files changed matters most.
type editView struct {
	edit *messages.EditResult
	// heading writes the lines above the diffs.
	heading func(*page)
	// with returns the tool's result around another edit.
	with func(*messages.EditResult) proto.Message

	maxLines int
	// lines has the length of each file's diff.
	lines []int
}

func newEditView(edit *messages.EditResult, limits *config.LSP, heading func(*page), with func(*messages.EditResult) proto.Message) *editView {
	v := &editView{edit: edit, heading: heading, with: with, maxLines: limits.MaxDiffLines}
	if edit.GetDryRun() {
		v.maxLines = noEntry
	}
	for _, file := range edit.GetFiles() {
		count := 0
		for range strings.Lines(file.GetDiff()) {
			count++
		}
		v.lines = append(v.lines, count)
	}
	return v
}

// outcome words what was done, or in a dry run what would be.
func outcome(p *page, edit *messages.EditResult, done, planned, detail string) {
	if edit.GetDryRun() {
		p.put(Plain, planned, detail, "; ")
		p.line(Warning, "dry run, nothing was written")
		return
	}
	p.put(Good, done)
	p.line(Plain, detail)
}

func (v *editView) entries() int {
	total := len(v.lines)
	for _, count := range v.lines {
		total += min(count, v.maxLines)
	}
	return total
}

// shown returns how many lines of each file's diff are among the first keep entries.
func (v *editView) shown(keep int) []int {
	left := max(0, keep-len(v.lines))
	shown := make([]int, len(v.lines))
	for i, count := range v.lines {
		shown[i] = min(count, v.maxLines, left)
		left -= shown[i]
	}
	return shown
}

func (v *editView) draw(p *page, keep int) {
	v.heading(p)
	if unsaved := v.edit.GetUnsaved(); unsaved != nil {
		p.line(Warning, UnsavedText(unsaved))
	}
	files := v.edit.GetFiles()
	for i, shown := range v.shown(keep)[:min(keep, len(files))] {
		file := files[i]
		// Under two lines, a diff has not yet named its file.
		switch {
		case file.GetChange() == messages.ChangeMoved:
			p.line(Heading, "moved ", file.GetOldPath(), " to ", file.GetPath())
		case file.GetChange() != messages.ChangeModified || shown < 2:
			p.line(Heading, file.GetChange(), " ", file.GetPath())
		}
		drawDiff(p, file.GetDiff(), shown)
		if shown < v.lines[i] {
			p.line(Faint, v.notice(i, shown))
		}
	}
	if keep < len(files) {
		p.line(Warning, "… ", counted(len(files)-keep, "more file"), " not shown (maxResultChars)")
	}
}

func (v *editView) notice(file, shown int) string {
	return "… " + counted(v.lines[file]-shown, "more diff line") + " not shown (" + limitName(shown, v.maxLines, "maxDiffLines") + ")"
}

func drawDiff(p *page, diff string, count int) {
	inHunk := false
	for line := range strings.Lines(diff) {
		if count--; count < 0 {
			return
		}
		role := Plain
		switch {
		case line[0] == '@':
			role, inHunk = Note, true
		case !inHunk:
			role = Heading
		case line[0] == '+':
			role = Added
		case line[0] == '-':
			role = Removed
		}
		p.line(role, strings.TrimSuffix(line, "\n"))
	}
}

// cut keeps every file, since a host must learn of all that changed, and a dry run's diffs whole.
func (v *editView) cut(keep, _ int) proto.Message {
	if v.edit == nil || v.edit.GetDryRun() {
		return v.with(v.edit)
	}
	edit := shallowCopy(v.edit)
	edit.Files = make([]*messages.FileEdit, len(v.lines))
	for i, shown := range v.shown(keep) {
		file := v.edit.GetFiles()[i]
		if shown < v.lines[i] {
			head := strings.SplitAfterN(file.GetDiff(), "\n", shown+1)[:shown]
			file = shallowCopy(file)
			file.Diff = strings.Join(head, "") + v.notice(i, shown) + "\n"
		}
		edit.Files[i] = file
	}
	return v.with(edit)
}
