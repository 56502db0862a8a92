package lsp

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/crew"
	"github.com/toolkeeper-dev/toolkeeper/internal/dependents"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxDependents bounds the files that one sweep asks about one by one.
const maxDependents = 300

// opener is a visit's Open or Peek.
type opener func(ctx context.Context, path string) (*mirror.Document, error)

func (c call) sweep(ctx context.Context, request *messages.Sweep) (*messages.DiagnosticsResult, error) {
	open := c.visit.Open
	if c.profile.SweepsClosed {
		c.visit.CloseIdle()
		open = c.visit.Peek
	}
	var present []string
	for _, path := range request.GetChanged() {
		// Opened first, so that a check of the whole project takes them in.
		if _, err := open(ctx, path); messages.CodeOf(err) != messages.FSNotFound {
			present = append(present, path)
		}
	}
	if err := c.strategy.Settle(ctx); err != nil {
		return nil, err
	}
	if sweeper, sweeps := c.strategy.(profile.Sweeper); sweeps {
		return c.sweepProject(ctx, sweeper, open, request.GetChanged(), present)
	}

	affected, err := c.affected(ctx, request)
	if err != nil {
		return nil, err
	}
	coverage := &messages.Coverage{Dependents: int32(min(len(affected), maxDependents))}
	if left := affected[coverage.GetDependents():]; len(left) > 0 {
		coverage.Gaps = []string{fmt.Sprintf("%d more files that may be affected, from %s on; check their folder", len(left), c.name(left[0]))}
	}
	verdicts, err := c.diagnoseEach(ctx, open, append(present, affected[:coverage.GetDependents()]...))
	return &messages.DiagnosticsResult{Files: verdicts, Coverage: coverage}, err
}

func (c call) sweepProject(ctx context.Context, sweeper profile.Sweeper, open opener, changed, present []string) (*messages.DiagnosticsResult, error) {
	result := &messages.DiagnosticsResult{Coverage: &messages.Coverage{Projects: []string{c.name(c.target.Root)}}}
	var (
		both  crew.Group
		found map[string][]lspclient.Diagnostic
		gap   string
	)
	both.Go(func() (err error) { result.Files, err = c.diagnoseEach(ctx, open, present); return err })
	both.Go(func() (err error) { found, gap, err = sweeper.Sweep(ctx, c.visit, changed); return err })
	if err := both.Wait(); err != nil {
		return nil, err
	}
	if gap != "" {
		result.Coverage.Gaps = []string{gap}
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		// Of files such as go.mod only errors count, and not advice on tidiness.
		if slices.Contains(present, path) || !c.mirror.IsSource(path) && !slices.ContainsFunc(found[path], lspclient.Diagnostic.IsError) {
			continue
		}
		if text, err := c.mirror.Read(ctx, path); err == nil {
			result.Files = append(result.Files, &messages.FileDiagnostics{
				Path: c.name(path), Status: messages.StatusConfirmed, Servers: []string{c.target.ID}, Diagnostics: describeAll(text, found[path]),
			})
		}
	}
	return result, nil
}

// affected returns the other files that the changes may affect, nearest first.
func (c call) affected(ctx context.Context, request *messages.Sweep) ([]string, error) {
	// What a linter says of a file depends on little else.
	if c.target.Companion && !request.GetEverything() {
		return nil, nil
	}
	all, err := c.env.Find(ctx, env.Query{Folder: c.target.Root, Extensions: c.target.Extensions()})
	if err != nil || request.GetEverything() {
		return slices.DeleteFunc(all, func(path string) bool { return slices.Contains(request.GetChanged(), path) }), err
	}
	read := func(paths []string) []dependents.File {
		files := make([]dependents.File, len(paths))
		for i, path := range paths {
			content, _ := c.env.ReadFile(ctx, path, c.limits.MaxDocumentBytes) // what cannot be read imports nothing
			files[i] = dependents.File{Path: path, Text: string(content)}
		}
		return files
	}
	return dependents.Of(read(request.GetChanged()), read(all), c.isInstalled(ctx)), nil
}

// isInstalled tells an npm package from one of the workspace's own, which is
// linked into node_modules from elsewhere.
func (c call) isInstalled(ctx context.Context) func(importer, name string) bool {
	known := map[string]bool{}
	return func(importer, name string) bool {
		for dir := range paths.Upward(filepath.Dir(importer)) {
			folder := filepath.Join(dir, "node_modules", name)
			if _, asked := known[folder]; !asked {
				resolved, _ := c.env.RealPath(ctx, folder)
				known[folder] = env.Exists(ctx, c.env, folder) && paths.IsInstalled(resolved)
			}
			if known[folder] {
				return true
			}
		}
		return false
	}
}

// diagnoseEach returns a verdict for each file, on a settled server.
func (c call) diagnoseEach(ctx context.Context, open opener, files []string) ([]*messages.FileDiagnostics, error) {
	verdicts := make([]*messages.FileDiagnostics, len(files))
	var checks crew.Group
	checks.SetLimit(filesAtOnce)
	// All are opened before any is asked about, so the server takes them in at once.
	calls := make([]call, len(files))
	for i, path := range files {
		verdicts[i] = &messages.FileDiagnostics{Path: c.name(path), Servers: []string{c.target.ID}}
		var err error
		calls[i] = c
		if calls[i].document, err = open(ctx, path); err != nil {
			verdicts[i].Status, verdicts[i].Reason = messages.StatusNotChecked, err.Error()
		}
	}
	for i, one := range calls {
		if one.document == nil {
			continue
		}
		checks.Go(func() error {
			report, err := c.strategy.Diagnose(ctx, c.visit, one.document)
			one.describe(report, verdicts[i])
			return err
		})
	}
	return verdicts, checks.Wait()
}

// recollect shows the server the earlier texts, and asks again.
func (c call) recollect(ctx context.Context, request *messages.Recollection) (*messages.DiagnosticsResult, error) {
	for path := range request.GetTexts() {
		if c.profile.Previews == nil || !c.profile.Previews(path, env.Exists(ctx, c.env, path)) {
			return &messages.DiagnosticsResult{}, nil
		}
	}
	sources := slices.DeleteFunc(slices.Clone(request.GetPaths()), func(path string) bool { return !c.mirror.IsSource(path) })
	for path, text := range request.GetTexts() {
		c.visit.Preview(path, text)
	}
	if err := c.strategy.Settle(ctx); err != nil {
		return nil, err
	}
	verdicts, err := c.diagnoseEach(ctx, c.visit.Open, sources)
	return &messages.DiagnosticsResult{Files: verdicts}, err
}
