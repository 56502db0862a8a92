package wsl

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Scope returns a distro's scope, as in Caller.
func Scope(distro string) string { return "wsl:" + distro }

// DistroOf is the reverse of Scope. The plain scope "wsl" names no distro.
func DistroOf(scope string) (distro string, isWSL bool) {
	kind, distro, _ := strings.Cut(scope, ":")
	if kind != "wsl" {
		return "", false
	}
	return distro, true
}

// Wanted reports whether a session belongs in a distro, and which if its scope says.
func Wanted(scope, workspace string) (named string, belongs bool) {
	_, _, inShare := paths.SplitWSL(workspace)
	named, isWSL := DistroOf(scope)
	return named, isWSL || scope == "" && inShare
}

// Absolute makes a relative workspace absolute, and leaves a Windows or a Linux one as it is.
func Absolute(workspace string) string {
	if paths.IsWindows(workspace) || strings.HasPrefix(workspace, "/") || workspace == "~" || strings.HasPrefix(workspace, "~/") {
		return workspace
	}
	absolute, _ := filepath.Abs(workspace) // without a current folder, it is found missing later
	return cmp.Or(absolute, workspace)
}

// Settle decides which distro a workspace belongs in. One that was named comes
// first, then the configured one, then the workspace's own, then WSL's default.
func Settle(c *config.WSL, installed []Distro, named, workspace string) (Distro, error) {
	own, _, inShare := paths.SplitWSL(workspace)
	if named == "" && inShare && !c.RestrictToDistro {
		named = own
	}
	chosen, err := Choose(installed, cmp.Or(named, c.Distro, own, config.DefaultDistro))
	switch {
	case err != nil || !inShare || strings.EqualFold(own, chosen.Name):
		return chosen, err
	case named != "":
		return Distro{}, messages.FSOutsideDistro.Errorf("%s is in the distro %s, not in %s; use the scope %s", workspace, own, chosen.Name, Scope(own))
	}
	return Distro{}, messages.FSOutsideDistro.Errorf(
		"%s is in the distro %s, and the distro key holds sessions to %s; set that to auto, or restrictToDistro to false", workspace, own, chosen.Name)
}

// mountsLife is how long it can take to notice a drive that was mounted or removed.
const mountsLife = 10 * time.Second

// Translators remembers for a while what each distro has mounted. Its zero value works.
type Translators struct {
	mu    sync.Mutex
	known map[string]translator
}

type translator struct {
	paths.WSL
	read time.Time
}

// For returns a distro's translator. That starts the distro if it is stopped.
func (t *Translators) For(ctx context.Context, c *config.WSL, distro string) (paths.WSL, error) {
	t.mu.Lock()
	known := t.known[distro]
	t.mu.Unlock()
	if time.Since(known.read) < mountsLife {
		return known.WSL, nil
	}
	exe, err := Find(c)
	if err != nil {
		return paths.WSL{}, err
	}
	mounts, err := exe.Target(distro).Mounts(ctx)
	if err != nil {
		return paths.WSL{}, err
	}
	known = translator{paths.WSL{Distro: distro, Drives: mounts.Drives}, time.Now()}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.known == nil {
		t.known = map[string]translator{}
	}
	t.known[distro] = known
	return known.WSL, nil
}

// ToLinux is paths.WSL.ToLinux, and asks the distro only about a path that needs it.
func (t *Translators) ToLinux(ctx context.Context, c *config.WSL, distro, path string) (string, error) {
	translator := paths.WSL{Distro: distro}
	if _, _, inShare := paths.SplitWSL(path); !inShare && paths.IsWindows(path) {
		var err error
		if translator, err = t.For(ctx, c, distro); err != nil {
			return "", err
		}
	}
	return translator.ToLinux(path)
}
