package doctor

import (
	"cmp"
	"context"
	"runtime"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
)

// LocalScope is this machine's.
const LocalScope = "local"

// survey decides which places to examine.
func (e *exam) survey(ctx context.Context) {
	scope, workspace := e.Caller.GetScope(), wsl.Absolute(e.Caller.GetWorkspace())
	named, belongs := wsl.Wanted(scope, workspace)
	e.needsWSL = belongs || e.request.GetAll() || e.request.GetDistro() != ""
	if !e.needsWSL {
		e.places = []*place{e.otherPlace(scope)}
		if scope != "" || e.has&onWindows == 0 {
			return
		}
	}

	e.has |= throughWSL
	c := &e.Config.Scope.WSL
	if e.exe, e.unlisted = wsl.Find(c); e.unlisted == nil {
		e.installed, e.unlisted = e.exe.Distros(ctx)
	}
	if e.unlisted != nil || len(e.installed) == 0 {
		return // host.distros says so
	}
	own, unsettled := wsl.Settle(c, e.installed, named, workspace)
	add := func(d wsl.Distro, err error, start bool) {
		p := e.distroPlace(d, err, start)
		if belongs && unsettled == nil && d.Name == own.Name {
			p.workspace, p.has = workspace, p.has|inWorkspace
		}
		e.places = append(e.places, p)
	}
	switch asked := e.request.GetDistro(); {
	case asked != "":
		d, err := wsl.Choose(e.installed, asked)
		d.Name = cmp.Or(d.Name, asked)
		add(d, err, true)
	case !e.request.GetAll() && (belongs || c.Distro != ""):
		inShare, _, _ := paths.SplitWSL(workspace)
		own.Name = cmp.Or(own.Name, named, c.Distro, inShare, config.DefaultDistro)
		add(own, unsettled, belongs)
	default:
		for _, d := range e.installed {
			add(d, nil, false)
		}
	}
}

// otherPlace is any that is no distro. Only Linux has a local scope.
func (e *exam) otherPlace(scope string) *place {
	p := &place{exam: e, scope: scope, workspace: e.Caller.GetWorkspace(), has: inWorkspace}
	switch {
	case scope != "" && scope != LocalScope && scope != config.NoScope:
		p.label, p.has = scope, p.has|scoped|remote
	case runtime.GOOS == "linux":
		p.scope, p.has = LocalScope, p.has|scoped
	default:
		p.scope = ""
	}
	return p
}

func (e *exam) distroPlace(d wsl.Distro, absent error, start bool) *place {
	p := &place{exam: e, scope: wsl.Scope(d.Name), label: d.Name, distro: d, absent: absent, has: e.has | inDistro | scoped | remote}
	switch {
	case start || absent != nil:
	case d.Utility():
		p.passedOver = new(skip("%s belongs to a container engine", "%s 属于容器引擎", d.Name))
	case !d.Running:
		p.passedOver = new(skip("%s is stopped, and is started only if it is named", "%s 已停止；只有指名检查时才会启动它", d.Name).
			advise("to start and examine it:", "如需启动并检查：").paste("toolkeeper doctor " + d.Name))
	}
	return p
}
