package tools

import (
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// drawCoverage opens a check of the session's changes with its verdict, and what
// that rests on.
func (v *diagnosticsView) drawCoverage(p *page) {
	coverage := v.result.GetCoverage()
	defer func() {
		for _, gap := range coverage.GetGaps() {
			p.put(Warning, "not covered:")
			p.line(Plain, " ", gap)
		}
	}()
	if len(coverage.GetChanged()) == 0 {
		p.line(Plain, "no source file has changed in this session, so nothing was checked; give a file or folder")
		return
	}
	var fresh, undated tally
	complete := len(coverage.GetGaps()) == 0
	for _, f := range v.files {
		counts := &fresh
		if f.GetAgeUnknown() {
			counts = &undated
		}
		for rank, count := range f.counts {
			counts[rank] += count
		}
		complete = complete && f.GetStatus() == messages.StatusConfirmed
	}
	var verdicts []string
	if fresh != (tally{}) {
		verdicts = append(verdicts, "new: "+fresh.String())
	}
	if undated != (tally{}) {
		verdicts = append(verdicts, "perhaps new: "+undated.String())
	}
	switch {
	case len(verdicts) > 0:
		p.put(Error, strings.Join(verdicts, "; "))
	case complete:
		p.put(Good, "nothing new")
	default:
		p.put(Warning, "incomplete; nothing new in what was checked")
	}

	p.put(Plain, ". Checked ", counted(len(coverage.GetChanged()), "changed file"), " (", someOf(coverage.GetChanged()), ")")
	if coverage.GetDependents() > 0 {
		p.put(Plain, " and ", counted(coverage.GetDependents(), "file"), " that may depend on them")
	}
	if len(coverage.GetProjects()) > 0 {
		p.put(Plain, " and the whole project in ", someOf(coverage.GetProjects()))
	}
	p.line(Plain)
}
