package tools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// cleanWords may stand only beside files that are confirmed clean.
const cleanWords = "no diagnostics"

var severityRoles = [len(messages.Severities)]Role{Error, Warning, Note, Note}

// SeverityRole returns the role in which a diagnostic's severity is shown.
func SeverityRole(d *messages.Diagnostic) Role { return severityRoles[d.Rank()] }

func (v *diagnosticsView) draw(p *page, keep int) {
	if v.result.GetCoverage() != nil {
		v.drawCoverage(p)
	} else if len(v.files) == 0 && v.result.GetOmittedFiles() == 0 {
		p.put(Heading, v.subject)
		p.line(Warning, ": no source files to check")
	}
	var hidden []*fileView
	for _, f := range v.files {
		if f.entry < keep {
			v.drawFile(p, f, keep)
		} else if !f.grouped {
			hidden = append(hidden, f)
		}
	}
	if count := len(hidden) + int(v.result.GetOmittedFiles()); count > 0 {
		p.line(Warning, "… ", counted(count, "more file"), " not shown (maxResultChars)", summary(hidden), "; ask for a smaller folder")
	}
	for _, group := range v.groups {
		drawGroup(p, group)
	}
}

func (v *diagnosticsView) drawFile(p *page, f *fileView, keep int) {
	p.put(Heading, f.GetPath())
	p.put(Plain, ": ")
	drawVerdict(p, f, f.GetServers(), len(f.GetExisting()))
	left := int(f.GetOmitted())
	for i, d := range f.GetDiagnostics() {
		if f.entries[i] >= keep {
			left++
			continue
		}
		p.put(Plain, "  ")
		p.put(SeverityRole(d), messages.Severities[d.Rank()])
		p.put(Plain, " ", rangeText(d.GetRange()))
		if d.GetSource() != "" {
			p.put(Faint, " [", d.GetSource(), "]")
		}
		if d.GetCode() != "" {
			p.put(Faint, " (", d.GetCode(), ")")
		}
		p.line(Plain, ": ", strings.TrimSpace(clipped(d.GetMessage(), v.messageChars)))
		p.excerpt(f.GetPath(), d)
	}
	if left > 0 {
		p.line(Faint, "  … ", counted(left, "more diagnostic"), " not shown (", limitName(keep, v.allowed, "maxDiagnostics"), ")")
	}
}

func drawGroup(p *page, group []*fileView) {
	var paths, servers []string
	existing := 0
	for _, f := range group {
		existing += len(f.GetExisting())
		paths = append(paths, f.GetPath())
		for _, server := range f.GetServers() {
			if !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	p.put(Heading, counted(len(group), "file"))
	if group[0].standing != clean {
		p.put(Plain, " (", someOf(paths), ")")
	}
	p.put(Plain, ": ")
	drawVerdict(p, group[0], servers, existing)
}

// drawVerdict ends a file's header line.
func drawVerdict(p *page, f *fileView, servers []string, existing int) {
	if f.GetStatus() != messages.StatusConfirmed {
		drawDoubt(p, f)
		if f.standing == notChecked {
			p.line(Plain)
			return
		}
		p.put(Plain, "; known so far: ")
	}
	switch f.standing {
	case hasProblems:
		worst := slices.IndexFunc(f.counts[:], func(count int) bool { return count > 0 })
		p.put(severityRoles[max(0, worst)], cmp.Or(f.counts.String(), counted(f.GetOmitted(), "diagnostic")))
	case clean:
		p.put(Good, cleanWords)
	case onlyExisting:
		p.put(Good, "nothing new")
	default:
		p.put(Plain, "nothing")
	}
	if existing > 0 {
		p.put(Faint, ", ", itoa(existing), " already there")
	}
	if f.GetAgeUnknown() {
		p.put(Warning, ", not all may be new")
	}
	if len(servers) > 0 {
		p.put(Faint, " (", strings.Join(servers, ", "), ")")
	}
	if f.GetStatus() == messages.StatusConfirmed && f.GetReason() != "" {
		p.put(Warning, "; ", f.GetReason())
	}
	p.line(Plain)
}

func drawDoubt(p *page, f *fileView) {
	if f.GetStatus() == messages.StatusNotChecked {
		p.put(Warning, "not checked")
	} else {
		p.put(Warning, "unconfirmed")
	}
	if reason := strings.TrimSpace(f.GetReason()); reason != "" {
		// A reason may quote a server, and must not read as a clean verdict.
		p.put(Plain, " (", strings.ReplaceAll(reason, cleanWords, "no findings"), ")")
	}
}

// String gives "1 error, 2 warnings".
func (t tally) String() string {
	var parts []string
	for rank, count := range t {
		if count > 0 {
			parts = append(parts, counted(count, messages.Severities[rank]))
		}
	}
	return strings.Join(parts, ", ")
}

// summary says what is wrong in files that are not shown, after a colon.
func summary(files []*fileView) string {
	var counts tally
	var doubted, skipped int
	for _, f := range files {
		for rank, count := range f.counts {
			counts[rank] += count
		}
		switch f.GetStatus() {
		case messages.StatusConfirmed:
		case messages.StatusNotChecked:
			skipped++
		default:
			doubted++
		}
	}
	var parts []string
	if counts != (tally{}) {
		parts = append(parts, counts.String())
	}
	if doubted > 0 {
		parts = append(parts, itoa(doubted)+" unconfirmed")
	}
	if skipped > 0 {
		parts = append(parts, itoa(skipped)+" not checked")
	}
	if len(parts) == 0 {
		return ""
	}
	return ": " + strings.Join(parts, ", ")
}
