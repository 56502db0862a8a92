package pluginhost

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/toolkeeper-dev/toolkeeper/internal/doctor"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (d *doctorFeature) panel(ctx context.Context, m *messages.DoctorPanelRequest) (*messages.DoctorPanel, error) {
	panel := d.drawPanel(ctx, m.GetLocale())
	var err error
	switch action := m.GetAction(); action {
	case "", "list":
		return panel, nil
	case "clear":
		err = d.host.tree.DoctorStore().Forget(m.GetScope())
	case "refresh":
		err = d.refresh(ctx, panel.GetRows())
	case "quick", "full", "repair":
		// A page may not name a machine of its own choosing.
		if !slices.ContainsFunc(panel.GetRows(), func(row *messages.DoctorRow) bool { return row.GetScope() == m.GetScope() }) {
			return nil, messages.InvalidArgument.Errorf("the panel has no row %.80q; reload it", m.GetScope())
		}
		request := &messages.DoctorRequest{Quick: action == "quick", Source: "panel"}
		if action == "repair" {
			request.Repair = messages.DoctorRepair_DOCTOR_REPAIR_OWNED
		}
		err = d.examineRow(ctx, m.GetScope(), request)
	default:
		err = messages.InvalidArgument.Errorf("the panel has no action %.40q; reload it", action)
	}
	if err != nil {
		return nil, err
	}
	return d.drawPanel(ctx, m.GetLocale()), nil
}

func (d *doctorFeature) examineRow(ctx context.Context, scope string, request *messages.DoctorRequest) error {
	_, err := d.examine(ctx, &messages.Caller{Scope: scope, Workspace: "/"}, request)
	return err
}

// refresh leaves stopped distros stopped, and other machines undialled.
func (d *doctorFeature) refresh(ctx context.Context, rows []*messages.DoctorRow) error {
	var running errgroup.Group
	for _, row := range rows {
		if _, isWSL := wsl.DistroOf(row.GetScope()); row.GetRunning() && (isWSL || row.GetScope() == doctor.LocalScope) {
			running.Go(func() error {
				return d.examineRow(ctx, row.GetScope(), &messages.DoctorRequest{Quick: true, Source: "page-load"})
			})
		}
	}
	return running.Wait()
}

func (d *doctorFeature) drawPanel(ctx context.Context, locale string) *messages.DoctorPanel {
	panel, records := &messages.DoctorPanel{Labels: doctor.Labels(locale)}, d.host.tree.DoctorStore().Records()
	if wsl.Expected(&d.host.setup.Load().config.Scope.WSL) {
		installed, err := d.host.tree.Distros(ctx)
		if err != nil {
			panel.Problem = strings.ToValidUTF8(messages.AsError(err).GetMessage(), "\uFFFD")
		}
		for _, distro := range slices.DeleteFunc(installed, wsl.Distro.Utility) {
			panel.Rows = append(panel.Rows, &messages.DoctorRow{
				Scope: wsl.Scope(distro.Name), Name: distro.Name, Running: distro.Running, IsDefault: distro.Default, WslVersion: int32(distro.Version),
			})
		}
	}
	if runtime.GOOS == "linux" {
		panel.Rows = append(panel.Rows, &messages.DoctorRow{Scope: doctor.LocalScope, Name: panel.GetLabels()[doctor.LocalScope], Running: true})
	}
	for _, scope := range slices.Sorted(maps.Keys(records)) {
		if _, isWSL := wsl.DistroOf(scope); !isWSL && scope != doctor.LocalScope {
			panel.Rows = append(panel.Rows, &messages.DoctorRow{Scope: scope, Name: scope, Running: true})
		}
	}
	for _, row := range panel.GetRows() {
		if record := records[row.GetScope()]; record != nil {
			record.Report = doctor.Localize(record.GetReport(), locale)
			row.Record, row.Origin = record, doctor.Origin(record, locale)
			row.Repairable = slices.ContainsFunc(record.GetReport().GetChecks(), func(c *messages.DoctorCheck) bool {
				return c.GetRepair() == messages.DoctorRepair_DOCTOR_REPAIR_OWNED
			})
		}
	}
	return panel
}
