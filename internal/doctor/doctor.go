// Package doctor finds out whether sessions can work, and what to do if not.
//
// catalog.go lists every check. Some are about the machine that was asked, some
// about the way to a scope, and the rest run on the scope's own machine, all in
// one visit. The command line, the slash command, the tool and the panel all
// show the same report.
package doctor

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Tool is the name by which a model calls the doctor.
const Tool = "wsl_doctor"

// Host is the tree that is asked.
type Host struct {
	Config *config.Config
	// Mistakes are those of a configuration that could not be read, for which Config stands in.
	Mistakes error
	CacheDir string
	// Caller has the scope and the workspace as they were given. Neither need work.
	Caller *messages.Caller
	// Visit has Site.Examine run on the machine of the caller's scope.
	Visit  func(context.Context, *messages.Caller, *messages.DoctorVisit) (*messages.DoctorFindings, error)
	Status func(context.Context) ([]*messages.ChildStatus, error)
	IDEs   func(context.Context) ([]IDE, error)
	Apps   func(context.Context) []*messages.AppServer
}

// exam is one pass over the catalog.
type exam struct {
	*Host
	request  *messages.DoctorRequest
	sections []string
	has      traits

	// needsWSL is false if distros are looked at only because this is Windows.
	needsWSL  bool
	exe       wsl.Exe
	installed []wsl.Distro
	unlisted  error

	places []*place
	checks []*messages.DoctorCheck
}

// Run returns the report in the request's language. It fails only if the request
// makes no sense, or ctx ends.
func (h *Host) Run(ctx context.Context, request *messages.DoctorRequest) (*messages.DoctorResult, error) {
	if err := Validate(request); err != nil {
		return nil, err
	}
	e := h.examine(ctx, request)
	fixes, changed := e.repair(ctx)
	if changed {
		e = h.examine(ctx, request)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	e.verify(fixes)
	report := e.report(e.checks, fixes)
	e.store(ctx, fixes)
	if report = Localize(report, request.GetLocale()); request.GetRedact() {
		e.redact(report)
	}
	return report, nil
}

// Validate refuses options that do not go together.
func Validate(r *messages.DoctorRequest) error {
	named := splitSections(r.GetSections())
	for _, section := range named {
		if !slices.Contains(Sections, section) {
			return messages.InvalidArgument.Errorf("there is no section %.40q; the sections are %s", section, strings.Join(Sections, ", "))
		}
	}
	switch {
	case r.GetAll() && r.GetDistro() != "":
		return messages.InvalidArgument.Errorf("both a distro and all were asked for; give one")
	case r.GetQuick() && len(named) > 0:
		return messages.InvalidArgument.Errorf("quick already chooses the sections %s; give one of the two", strings.Join(quickSections, ", "))
	case r.GetRepair() != messages.DoctorRepair_DOCTOR_REPAIR_UNSPECIFIED && (r.GetQuick() || len(named) > 0):
		return messages.InvalidArgument.Errorf("a repair needs every check, to verify it; leave out quick and sections")
	}
	return nil
}

func splitSections(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return strings.ContainsRune(",， ", r) })
}

func sectionsOf(r *messages.DoctorRequest) []string {
	named := splitSections(r.GetSections())
	if r.GetQuick() {
		named = quickSections
	}
	return slices.DeleteFunc(slices.Clone(Sections), func(s string) bool { return len(named) > 0 && !slices.Contains(named, s) })
}

func (h *Host) examine(ctx context.Context, request *messages.DoctorRequest) *exam {
	e := &exam{Host: h, request: request, sections: sectionsOf(request)}
	if runtime.GOOS == "windows" {
		e.has = onWindows
	}
	e.survey(ctx)

	var running sync.WaitGroup
	for _, p := range e.places {
		running.Go(func() { p.examine(ctx) })
	}
	// These two can block whatever is asked, and cost nothing more.
	e.checks = runAll(ctx, e, slices.DeleteFunc(fitting(hostChecks(), e.has, Sections), func(c check[*exam]) bool {
		return !slices.Contains(e.sections, c.section) && c.id != "config.effective" && c.id != "host.distros"
	}))
	running.Wait()
	for _, p := range e.places {
		e.checks = append(e.checks, p.checks...)
	}
	e.checks = slices.DeleteFunc(e.checks, func(c *messages.DoctorCheck) bool {
		return !slices.Contains(e.sections, c.GetSection()) && c.GetStatus() != StatusFail && c.GetStatus() != StatusUnknown
	})
	e.noteEmptySections()
	e.sortChecks()
	return e
}

// noteEmptySections keeps a section that was asked for by name from passing in silence.
func (e *exam) noteEmptySections() {
	for _, section := range splitSections(e.request.GetSections()) {
		if !slices.ContainsFunc(e.checks, func(c *messages.DoctorCheck) bool { return c.GetSection() == section }) {
			empty := check[*exam]{section: section, id: section + ".none", title: labels()[section]}
			e.checks = append(e.checks, empty.report(skip("none of its checks fits this platform and scope", "没有适用于此平台和作用域的检查"))...)
		}
	}
}

func (e *exam) sortChecks() {
	order := func(c *messages.DoctorCheck) int {
		place := slices.IndexFunc(e.places, func(p *place) bool { return p.label != "" && p.label == c.GetDistro() })
		return place*len(Sections) + slices.Index(Sections, c.GetSection())
	}
	slices.SortStableFunc(e.checks, func(a, b *messages.DoctorCheck) int { return order(a) - order(b) })
}
