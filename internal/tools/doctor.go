package tools

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/doctor"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func doctorTools() []*tool {
	return []*tool{{
		Info: Info{
			Name:  doctor.Tool,
			Title: "Check the environment",
			Description: "Finds out why commands, files or language servers do not work in this session's WSL distro or other scope. " +
				"It changes nothing; pass its remedies on to the user.",
			ReadOnly:   true,
			Idempotent: true,
		},
		optional: true,
		request:  (*messages.DoctorRequest)(nil),
		arguments: []argument{
			{name: "quick", kind: flagKind, description: "Only what a first command needs."},
			{name: "sections", kind: textKind, description: "Some of " + strings.Join(doctor.Sections, ", ") + ", with commas between."},
			{name: "distro", kind: textKind, description: "Another distro than the session's."},
			{name: "all", kind: flagKind, description: "Every distro that is running."},
		},
		present: func(_, result proto.Message, _ *config.LSP) view { return doctorView{result.(*messages.DoctorResult)} },
	}}
}

// DoctorText returns a whole report for people. Style may be nil.
func DoctorText(report *messages.DoctorResult, style Style) string {
	p, v := &page{style: style}, doctorView{report}
	v.draw(p, v.entries())
	return p.String()
}

// doctorView's entries are the checks, from the most pressing.
type doctorView struct{ report *messages.DoctorResult }

func (v doctorView) entries() int { return len(v.report.GetChecks()) }

// kept is in the report's order.
func (v doctorView) kept(keep int) []*messages.DoctorCheck {
	pressing := slices.SortedStableFunc(slices.Values(v.report.GetChecks()), func(a, b *messages.DoctorCheck) int {
		return slices.Index(doctor.Statuses, a.GetStatus()) - slices.Index(doctor.Statuses, b.GetStatus())
	})
	return slices.DeleteFunc(slices.Clone(v.report.GetChecks()), func(c *messages.DoctorCheck) bool { return !slices.Contains(pressing[:keep], c) })
}

var statusRoles = map[string]Role{
	doctor.Ready: Good, doctor.Blocked: Error, doctor.StatusOK: Good, doctor.StatusWarn: Warning, doctor.StatusFail: Error,
	doctor.StatusUnknown: Warning, doctor.StatusInfo: Note, doctor.StatusSkipped: Faint,
}

func (v doctorView) draw(p *page, keep int) {
	words := doctor.Labels(v.report.GetLanguage())
	p.line(statusRoles[v.report.GetVerdict()], v.report.GetHeadline())
	for _, fix := range v.report.GetFixes() {
		p.put(statusRoles[fix.GetAfter()], words[fix.GetOutcome()])
		p.put(Plain, " ", fix.GetId(), bracketed(fix.GetDistro()), ": ", words[fix.GetBefore()], " → ", words[cmp.Or(fix.GetAfter(), doctor.StatusUnknown)])
		p.line(Plain, bracketed(fix.GetError()))
	}
	heading := ""
	for checks := v.kept(keep); len(checks) > 0; {
		c := checks[0]
		if next := strings.TrimPrefix(c.GetDistro()+": "+words[c.GetSection()], ": "); next != heading {
			heading = next
			p.line(Heading, heading)
		}
		checks = drawCheck(p, checks, words)
	}
	if left := v.entries() - keep; left > 0 {
		p.line(Faint, "… ", counted(left, "less pressing check"), " not shown (maxResultChars)")
	}
}

// drawCheck draws the first check, and returns those that are left. One line serves
// all of a distro's that are skipped for one reason.
func drawCheck(p *page, checks []*messages.DoctorCheck, words map[string]string) []*messages.DoctorCheck {
	c := checks[0]
	var alike []string
	checks = slices.DeleteFunc(checks[1:], func(other *messages.DoctorCheck) bool {
		same := c.GetStatus() == doctor.StatusSkipped && other.GetStatus() == c.GetStatus() && other.GetDistro() == c.GetDistro() && other.GetDetail() == c.GetDetail()
		if same {
			alike = append(alike, other.GetId())
		}
		return same
	})
	status := words[c.GetStatus()]
	p.put(statusRoles[c.GetStatus()], "  ", status, strings.Repeat(" ", 1+max(0, len("warn")-len(status))))
	if len(alike) > 0 {
		p.put(Faint, someOf(append([]string{c.GetId()}, alike...)))
	} else {
		p.put(Plain, c.GetTitle())
		p.put(Faint, " [", c.GetId(), "]")
	}
	p.line(Plain, ": ", c.GetDetail())
	if c.GetRemedy() != "" {
		p.line(Note, "    ", words["remedy"], ": ", c.GetRemedy())
	}
	return checks
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func (v doctorView) cut(keep, _ int) proto.Message {
	cut := shallowCopy(v.report)
	cut.Checks = v.kept(keep)
	return cut
}
