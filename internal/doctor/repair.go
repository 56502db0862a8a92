package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	outcomeFixed    = "fixed"
	outcomeDeclined = "declined"
	outcomeFailed   = "failed"
)

var errDeclined = errors.New("declined")

// repair tries what the request allows, one question at a time, and reports
// whether anything may have changed.
func (e *exam) repair(ctx context.Context) (fixes []*messages.DoctorFix, changed bool) {
	for _, p := range e.places {
		for kind := messages.DoctorRepair_DOCTOR_REPAIR_OWNED; kind <= e.request.GetRepair(); kind++ {
			ailing := slices.DeleteFunc(slices.Clone(p.checks), func(c *messages.DoctorCheck) bool { return c.GetRepair() != kind })
			if len(ailing) == 0 {
				continue
			}
			err := p.repair(ctx, kind, ailing)
			for _, c := range ailing {
				fix := &messages.DoctorFix{Id: c.GetId(), Distro: c.GetDistro(), Before: c.GetStatus()}
				if errors.Is(err, errDeclined) {
					fix.Outcome = outcomeDeclined
				} else if changed = true; err != nil {
					fix.Error = strings.ToValidUTF8(cause(err), "\uFFFD")
				}
				fixes = append(fixes, fix)
			}
		}
	}
	return fixes, changed
}

func (p *place) repair(ctx context.Context, kind messages.DoctorRepair, ailing []*messages.DoctorCheck) error {
	switch kind {
	case messages.DoctorRepair_DOCTOR_REPAIR_OWNED:
		return p.repairThere(ctx, &messages.DoctorVisit{Mend: true})
	case messages.DoctorRepair_DOCTOR_REPAIR_SETTINGS:
		if err := p.ask(ctx, say("Let Windows git trust this repository? This runs: %s", "让 Windows git 信任此仓库？将运行：%s", ailing[0].GetCommand())); err != nil {
			return err
		}
		return failureOf(hostGit(ctx, "config", "--global", "--add", "safe.directory", p.safeDirectory()))
	}
	// What runs as root is put together here, from our own tables alone.
	var names []string
	for _, c := range ailing {
		names = append(names, packages[c.GetId()])
	}
	line, err := installLine(p.findings.GetPackageManager(), names)
	if err != nil {
		return err
	}
	where := cmp.Or(p.label, "localhost")
	if err := p.ask(ctx, say("Install packages in %s? This runs as root: %s", "在 %s 中安装软件包？将以 root 身份运行：%s", where, line)); err != nil {
		return err
	}
	if p.has&throughWSL == 0 {
		return p.repairThere(ctx, &messages.DoctorVisit{Install: names})
	}
	_, err = p.exe.Target(p.distro.Name).AsRoot().Output(ctx, "/bin/sh", "-c", line)
	return err
}

func (p *place) repairThere(ctx context.Context, v *messages.DoctorVisit) error {
	findings, err := p.visit(ctx, v)
	if findings.GetRepairError() != "" {
		return errors.New(findings.GetRepairError())
	}
	return err
}

// ask takes a caller that cannot be asked to have declined.
func (e *exam) ask(ctx context.Context, question text) error {
	consent, _ := callback.Call[*messages.DoctorConsent](ctx, &messages.DoctorQuestion{Text: question.in(Language(e.request.GetLocale()))})
	if !consent.GetGiven() {
		return errDeclined
	}
	return nil
}

// verify judges each repair by this exam, which came after it.
func (e *exam) verify(fixes []*messages.DoctorFix) {
	for _, fix := range fixes {
		for _, c := range e.checks {
			if c.GetId() == fix.GetId() && c.GetDistro() == fix.GetDistro() {
				fix.After = c.GetStatus()
			}
		}
		if fix.GetAfter() == StatusOK {
			fix.Outcome = outcomeFixed
		}
		fix.Outcome = cmp.Or(fix.GetOutcome(), outcomeFailed)
	}
}
