package profile

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
)

// Cargo takes a crate as checked if no source is newer than the last check, so
// it misses an older file that is moved or unpacked into place.

var packageName = regexp.MustCompile(`(?ms)^\[package\].*?^\s*name\s*=\s*["']([^"']+)`)

// hasBackdatedEdit reports whether a file changed since the last call seems no
// newer than checked.
func (r *rustStrategy) hasBackdatedEdit(ctx context.Context, checked time.Time) bool {
	r.mu.Lock()
	edited := r.edited
	r.edited = nil
	r.mu.Unlock()
	return slices.ContainsFunc(edited, func(path string) bool {
		info, err := r.Env.Stat(ctx, path)
		// The kernel's clock for files lags by a tick, and a check starts later than that.
		return err == nil && info.ModTime().Before(checked.Add(-20*time.Millisecond))
	})
}

// forgetBuilds has cargo check the project's own crates again, by removing its
// lists of their sources from our build folder. Dependencies, build scripts and
// incremental state stay, so the check is short. At worst nothing is removed,
// and cargo decides as it does for the user.
func (r *rustStrategy) forgetBuilds(ctx context.Context) {
	fingerprints := filepath.Join(r.Launch.Variables[cargoTargetDir], "debug", ".fingerprint")
	units, err := r.Env.ReadDir(ctx, fingerprints)
	if err != nil {
		return
	}
	manifests, _ := r.Env.Find(ctx, env.Query{Folder: r.Root, Extensions: []string{".toml"}, Text: "[package]"})
	own := map[string]bool{}
	for _, manifest := range manifests {
		content, _ := r.Env.ReadFile(ctx, manifest, 1<<20)
		if match := packageName.FindSubmatch(content); match != nil {
			own[string(match[1])] = true
		}
	}
	for _, unit := range units {
		if name := unit.Name(); !own[name[:max(0, strings.LastIndexByte(name, '-'))]] {
			continue
		}
		records, _ := r.Env.ReadDir(ctx, filepath.Join(fingerprints, unit.Name()))
		for _, record := range records {
			if name := record.Name(); strings.HasPrefix(name, "dep-") && !strings.HasPrefix(name, "dep-build-script") {
				_ = r.Env.Discard(filepath.Join(fingerprints, unit.Name(), name))
			}
		}
	}
}
