package pluginhost

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/doctor"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// preflightWait is how long a turn waits for a verdict. A later one serves the next turn.
const preflightWait = hookMargin - time.Second

// preflight is one quick run, which sessions in the same place share.
type preflight struct {
	done   chan struct{}
	report *messages.DoctorResult
}

// renew forgets the verdicts of an earlier setup, and makes the check at startup.
func (d *doctorFeature) renew(under *setup) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.checkedUnder == under {
		return
	}
	first := d.checkedUnder == nil
	d.checkedUnder, d.preflights = under, map[string]*preflight{}
	c := &under.config.Scope.WSL
	if !first || !under.works(config.PreflightRow) || !c.Preflight.Startup || !wsl.Expected(c) || d.life.Err() != nil {
		return
	}
	d.background.Go(func() {
		installed, _ := d.host.tree.Distros(d.life) // many have no WSL, and want none
		if distro, err := wsl.Choose(installed, cmp.Or(c.Preflight.Distro, c.Distro, config.DefaultDistro)); err == nil && distro.Running && !distro.Utility() {
			d.checkQuickly(&messages.Caller{Scope: wsl.Scope(distro.Name), Workspace: "/"})
		}
	})
}

// checkQuickly returns nil only when we are closing.
func (d *doctorFeature) checkQuickly(caller *messages.Caller) *messages.DoctorResult {
	report, err := d.examine(d.life, caller, &messages.DoctorRequest{Quick: true, Source: "preflight"})
	if err != nil {
		return nil
	}
	entry := d.host.logger.Info()
	if report.GetVerdict() != doctor.Ready {
		entry = d.host.logger.Warn()
	}
	entry.Str("scope", caller.GetScope()).Str("workspace", caller.GetWorkspace()).Str("verdict", report.GetHeadline()).Msg("preflight")
	return report
}

// verdictOf reuses a verdict of ready. One of blocked serves once, so that a remedy is noticed.
func (d *doctorFeature) verdictOf(ctx context.Context, caller *messages.Caller) *messages.DoctorResult {
	key := strings.Join([]string{caller.GetScope(), caller.GetWorkspace(), caller.GetMode().String()}, "\x00")
	d.mu.Lock()
	p := d.preflights[key]
	if p == nil && d.preflights != nil && d.life.Err() == nil {
		p = &preflight{done: make(chan struct{})}
		d.preflights[key] = p
		d.background.Go(func() {
			defer close(p.done)
			p.report = d.checkQuickly(caller)
		})
	}
	d.mu.Unlock()
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
	case <-time.After(preflightWait):
		return nil
	case <-ctx.Done():
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.report.GetVerdict() != doctor.Ready && d.preflights[key] == p {
		delete(d.preflights, key)
	}
	return p.report
}

// advisory returns what the session's model has not yet been told.
func (d *doctorFeature) advisory(ctx context.Context, under *setup, from *messages.HarnessSession) string {
	caller := d.callerOf(from)
	_, inWSL := wsl.Wanted(caller.GetScope(), caller.GetWorkspace())
	if !under.works(config.PreflightRow) || !inWSL && (caller.GetScope() == "" || caller.GetScope() == config.NoScope) {
		return ""
	}
	report := d.verdictOf(ctx, caller)
	if report == nil || under.config.Scope.WSL.Preflight.Silent {
		return ""
	}
	blockers := strings.Join(report.GetBlockers(), " ")
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case blockers == d.told[keyOf(from)]:
		return ""
	case blockers == "":
		delete(d.told, keyOf(from))
		return "This session's environment is no longer blocked."
	}
	d.told[keyOf(from)] = blockers
	report = proto.CloneOf(report)
	report.Checks = slices.DeleteFunc(report.Checks, func(c *messages.DoctorCheck) bool { return !c.GetBlocksFirstCommand() })
	return "This session's environment is not ready, so commands and edits may fail. Tell the user the remedy, and do not work around it.\n" + tools.DoctorText(report, nil)
}
