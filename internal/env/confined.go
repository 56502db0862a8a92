package env

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/edit"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// spawnTimeout is for a sandbox that hangs as it is made, as on a dead network mount.
const spawnTimeout = 15 * time.Second

// Confined is this host under a sandbox's policy. Each process gets a sandbox of
// its own, so that its end is no sibling's.
type Confined struct {
	*Host
	policy  sandbox.Policy
	workDir string
	view    sandbox.View
}

// Confine returns the host as a policy lets it be seen.
func (h *Host) Confine(policy sandbox.Policy) (*Confined, error) {
	policy.CacheDir, policy.Server = h.cacheDir, true
	view, err := policy.View()
	return &Confined{Host: h, policy: policy, workDir: policy.Cache(), view: view}, err
}

// ReadFile refuses what the sandbox hides, which we would otherwise hand to a server or quote.
func (c *Confined) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	target, err := c.RealPath(ctx, path)
	if err != nil {
		return nil, err
	}
	if why := c.view.Hides(target); why != "" {
		return nil, messages.FSSandboxDenied.Errorf("cannot read %s: %s", path, why)
	}
	return c.Host.ReadFile(ctx, path, limit)
}

// Commit refuses what the sandbox guards, since the plan is a confined server's.
func (c *Confined) Commit(ctx context.Context, plan *messages.EditPlan, caller *messages.Caller) error {
	for _, path := range edit.Paths(plan) {
		if why := c.view.Guards(path); why != "" {
			return messages.FSSandboxDenied.Errorf("%s was not written, nor any other file: %s", paths.Relative(c.policy.Workspace, path), why)
		}
	}
	return c.Host.Commit(ctx, plan, caller)
}

// WorkDir implements Environment.
func (c *Confined) WorkDir() string { return c.workDir }

// Discard implements Environment.
func (c *Confined) Discard(path string) error { return discard(c.workDir, path) }

// Spawn implements Environment.
func (c *Confined) Spawn(spec proc.Spec) (Process, error) {
	ctx, cancel := context.WithTimeout(context.Background(), spawnTimeout)
	defer cancel()
	// A server that could not see a project's neighbours in /tmp, or its own files, would report false errors.
	policy := c.policy
	program, _ := c.RealPath(ctx, spec.Path)
	for _, path := range slices.Concat([]string{policy.Workspace, spec.Dir, spec.Path, program}, spec.Args) {
		policy.Shown = append(policy.Shown, sandbox.TopOfTemp(path))
	}
	process, err := sandbox.Start(ctx, policy, spec)
	if err != nil {
		return nil, err
	}
	return process, nil
}

// Wrapped is this host with each process run through another's sandbox.
type Wrapped struct {
	*Host
	// Wrap returns the command line that runs argv confined, and able to write in Dir.
	Wrap func(ctx context.Context, argv []string) ([]string, error)
	// Dir takes the place of the user's caches, without which gopls reports false errors.
	Dir string
}

// WorkDir implements Environment.
func (w Wrapped) WorkDir() string { return w.Dir }

// Discard implements Environment.
func (w Wrapped) Discard(path string) error { return discard(w.Dir, path) }

// Spawn implements Environment.
func (w Wrapped) Spawn(spec proc.Spec) (Process, error) {
	ctx, cancel := context.WithTimeout(context.Background(), spawnTimeout)
	defer cancel()
	argv, err := w.Wrap(ctx, append([]string{spec.Path}, spec.Args...))
	if err != nil {
		return nil, err
	}
	wrapper, found := "", false
	if len(argv) > 0 {
		wrapper, found = proc.LookPath(argv[0], filepath.SplitList(w.Variables().Get("PATH")))
	}
	if !found {
		return nil, messages.SandboxUnavailable.Errorf("the host's sandbox gave the command %.200q, which was not found", argv)
	}
	spec.Path, spec.Args = wrapper, argv[1:]
	for _, name := range []string{"XDG_CACHE_HOME", "GOCACHE", "GOPLSCACHE", "npm_config_cache"} {
		spec.Env = Variables(spec.Env).With(name, filepath.Join(w.Dir, strings.ToLower(name)))
	}
	return w.Host.Spawn(spec)
}
