package tools

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// tally counts diagnostics by severity.
type tally [len(messages.Severities)]int

// standing orders files from the most to the least in need of attention.
type standing int

const (
	hasProblems standing = iota
	unconfirmed
	notChecked
	onlyExisting
	clean
)

func standingOf(f *messages.FileDiagnostics) standing {
	switch {
	case len(f.GetDiagnostics()) > 0 || f.GetOmitted() > 0:
		return hasProblems
	case f.GetStatus() == messages.StatusConfirmed && len(f.GetExisting()) > 0:
		return onlyExisting
	case f.GetStatus() == messages.StatusConfirmed:
		return clean
	case f.GetStatus() == messages.StatusNotChecked:
		return notChecked
	}
	return unconfirmed
}

// diagnosticsView's entries are the diagnostics, most severe first across all
// files, and then the headers of the files that have none of those.
type diagnosticsView struct {
	subject      string
	result       *messages.DiagnosticsResult
	messageChars int

	// files are in the order of the text.
	files []*fileView
	// groups are files that share one line, which is always shown.
	groups [][]*fileView
	// allowed counts the entries that are diagnostics, and total all entries.
	allowed, total int
}

type fileView struct {
	*messages.FileDiagnostics
	standing standing
	counts   tally
	grouped  bool
	// entry is the first entry that shows this file.
	entry int
	// entries has the entry of each diagnostic; one past the limit has none.
	entries []int
}

const noEntry = math.MaxInt

func newDiagnosticsView(subject string, result *messages.DiagnosticsResult, maxDiagnostics, messageChars int) *diagnosticsView {
	v := &diagnosticsView{subject: subject, result: result, messageChars: messageChars}
	var all tally
	for _, file := range result.GetFiles() {
		f := &fileView{FileDiagnostics: file, standing: standingOf(file), entry: noEntry}
		for _, d := range file.GetDiagnostics() {
			f.counts[d.Rank()]++
			all[d.Rank()]++
		}
		v.files = append(v.files, f)
	}
	slices.SortStableFunc(v.files, func(a, b *fileView) int { return cmp.Compare(a.standing, b.standing) })
	v.group()
	v.numberDiagnostics(all, maxDiagnostics)
	v.total = v.allowed
	for _, f := range v.files {
		if f.entry == noEntry && !f.grouped {
			f.entry = v.total
			v.total++
		}
	}
	return v
}

// group gathers clean files, and files left unchecked for one reason, where they are more than a handful.
func (v *diagnosticsView) group() {
	if len(v.files) <= handful {
		return
	}
	type likeness struct {
		standing standing
		reason   string
	}
	index := map[likeness]int{}
	for _, f := range v.files {
		if f.standing < notChecked {
			continue
		}
		key := likeness{f.standing, f.GetReason()}
		if _, seen := index[key]; !seen {
			index[key] = len(v.groups)
			v.groups = append(v.groups, nil)
		}
		v.groups[index[key]] = append(v.groups[index[key]], f)
	}
	v.groups = slices.DeleteFunc(v.groups, func(group []*fileView) bool { return len(group) <= handful })
	for _, group := range v.groups {
		for _, f := range group {
			f.grouped = true
		}
	}
}

func (v *diagnosticsView) numberDiagnostics(all tally, limit int) {
	var next tally
	for rank, count := range all {
		next[rank] = v.allowed
		v.allowed += count
	}
	v.allowed = min(v.allowed, limit)
	for _, f := range v.files {
		f.entries = make([]int, len(f.GetDiagnostics()))
		for i, d := range f.GetDiagnostics() {
			f.entries[i] = noEntry
			if entry := &next[d.Rank()]; *entry < limit {
				f.entries[i], f.entry = *entry, min(f.entry, *entry)
				*entry++
			}
		}
	}
}

func (v *diagnosticsView) entries() int { return v.total }

// jsonPerFile is about what a file's entry takes in JSON, besides its path and reason.
const jsonPerFile = 100

// cut lists the files that the text only counts while there is room for them.
func (v *diagnosticsView) cut(keep, room int) proto.Message {
	kept := make(map[*messages.FileDiagnostics]*messages.FileDiagnostics, len(v.files))
	for _, f := range v.files {
		if f.grouped {
			room -= len(f.GetPath()) + len(f.GetReason()) + jsonPerFile*(1+2*min(len(f.GetExisting()), handful))
		}
		if f.entry < keep || f.grouped && room >= 0 {
			kept[f.FileDiagnostics] = v.cutFile(f, keep)
		}
	}
	result := shallowCopy(v.result)
	result.Files = make([]*messages.FileDiagnostics, 0, len(kept))
	for _, file := range v.result.GetFiles() {
		if kept[file] != nil {
			result.Files = append(result.Files, kept[file])
		}
	}
	result.OmittedFiles += int32(len(v.files) - len(result.Files))
	return result
}

func (v *diagnosticsView) cutFile(f *fileView, keep int) *messages.FileDiagnostics {
	var shown []*messages.Diagnostic
	for i, d := range f.GetDiagnostics() {
		if f.entries[i] >= keep {
			continue
		}
		if message := clipped(d.GetMessage(), v.messageChars); message != d.GetMessage() {
			d = shallowCopy(d)
			d.Message = message
		}
		shown = append(shown, d)
	}
	if slices.Equal(shown, f.GetDiagnostics()) && len(f.GetExisting()) <= handful {
		return f.FileDiagnostics
	}
	file := shallowCopy(f.FileDiagnostics)
	file.Diagnostics = shown
	file.Existing = f.GetExisting()[:min(len(f.GetExisting()), handful)]
	file.Omitted += int32(len(f.GetDiagnostics()) - len(shown))
	return file
}
