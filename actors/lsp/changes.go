package lsp

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/crew"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/history"
	"github.com/toolkeeper-dev/toolkeeper/internal/lsproute"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// concern is the part of a session's changes that one server has to check.
type concern struct {
	target  lsproute.Target
	changes []history.Change
	// anchor is a source file of the server's; it is set if its settings changed.
	anchor string

	result *messages.DiagnosticsResult
	err    error
}

// diagnoseChanges answers "did I break anything?".
func (r request) diagnoseChanges(ctx context.Context) (*messages.DiagnosticsResult, error) {
	if r.history == nil {
		return nil, messages.InvalidArgument.Errorf("file_path is needed here: changes are not followed in a session of one call, or across a whole home folder. Give \".\" for the workspace")
	}
	changes, err := r.history.Changes(ctx)
	if err != nil {
		return nil, err
	}
	concerns, covered := r.concerns(ctx, changes)
	var sweeps crew.Group
	sweeps.SetLimit(filesAtOnce)
	for _, c := range concerns {
		sweeps.Go(func() error {
			c.result, c.err = r.sweep(ctx, c)
			return ctx.Err()
		})
	}
	if err := sweeps.Wait(); err != nil {
		return nil, err
	}
	return r.mergeSweeps(concerns, covered), nil
}

// concerns sorts the changes by server, main servers first. It also returns the
// names of the files that concern any.
func (r request) concerns(ctx context.Context, changes []history.Change) (all []*concern, covered []string) {
	of := func(target lsproute.Target) *concern {
		i := slices.IndexFunc(all, func(c *concern) bool { return c.target == target })
		if i < 0 {
			i, all = len(all), append(all, &concern{target: target})
		}
		return all[i]
	}
	for _, change := range changes {
		targets, _ := r.router.Route(ctx, change.Path) // a settings file may have none
		for _, target := range targets {
			of(target).changes = append(of(target).changes, change)
		}
		concerned := len(targets) > 0
		if r.table.Configures(change.Path) {
			below, _ := r.sources(ctx, env.Query{Folder: filepath.Dir(change.Path)}) // the folder may be gone too
			for _, s := range below {
				for _, target := range s.targets {
					if target.Configures(change.Path) {
						of(target).anchor, concerned = s.path, true
					}
				}
			}
		}
		if concerned {
			covered = append(covered, r.name(change.Path))
		}
	}
	isCompanion := func(c *concern) bool { return c.target.Companion }
	companions := slices.DeleteFunc(slices.Clone(all), func(c *concern) bool { return !isCompanion(c) })
	return append(slices.DeleteFunc(all, isCompanion), companions...), covered
}

func (r request) sweep(ctx context.Context, c *concern) (*messages.DiagnosticsResult, error) {
	sweep := &messages.Sweep{Everything: c.anchor != ""}
	for _, change := range c.changes {
		sweep.Changed = append(sweep.Changed, change.Path)
	}
	if len(sweep.Changed) == 0 {
		sweep.Changed = []string{c.anchor}
	}
	result, err := ask[*messages.DiagnosticsResult](ctx, r, c.target, sweep)
	if err != nil {
		return nil, err
	}
	return result, r.setAsideExisting(ctx, c, result.GetFiles())
}

func (r request) mergeSweeps(concerns []*concern, changed []string) *messages.DiagnosticsResult {
	coverage := &messages.Coverage{Changed: changed}
	answers := map[string][]answer[*messages.FileDiagnostics]{}
	for _, c := range concerns {
		if c.err != nil {
			coverage.Gaps = append(coverage.Gaps, c.err.Error())
			for _, change := range c.changes {
				if name := r.name(change.Path); !change.Deleted {
					answers[name] = append(answers[name], answer[*messages.FileDiagnostics]{by: c.target, err: c.err})
				}
			}
			continue
		}
		if !c.target.Companion {
			coverage.Dependents += c.result.GetCoverage().GetDependents()
		}
		coverage.Projects = append(coverage.Projects, c.result.GetCoverage().GetProjects()...)
		coverage.Gaps = append(coverage.Gaps, c.result.GetCoverage().GetGaps()...)
		for _, verdict := range c.result.GetFiles() {
			answers[verdict.GetPath()] = append(answers[verdict.GetPath()], answer[*messages.FileDiagnostics]{by: c.target, reply: verdict})
		}
	}
	result := &messages.DiagnosticsResult{Coverage: coverage}
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		verdict := mergeVerdicts(name, answers[name])
		quiet := verdict.GetStatus() == messages.StatusConfirmed && len(verdict.GetDiagnostics())+len(verdict.GetExisting()) == 0
		if !quiet || slices.Contains(changed, name) {
			result.Files = append(result.Files, verdict)
		}
	}
	return result
}
