package profile

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

const (
	// checkStartLimit bounds the wait for a check to begin. Outside a Cargo
	// workspace none ever does, and nothing says so.
	checkStartLimit = 10 * time.Second
	// checkAttempts allows for a cargo or rustc that was killed.
	checkAttempts = 3
	maxCargoLog   = 256 << 20
)

// cargoCheck is a finished check.
type cargoCheck struct {
	// epoch is the mirror's when it was asked for.
	epoch int
	ended time.Time
	// trouble is why it proves nothing, if it does not.
	trouble string
	// failed holds the errors that it found, by file.
	failed map[string][]lspclient.Diagnostic
}

// check returns a check that began no earlier than epoch, and what it found in
// one file. Calls that wait together share one.
func (r *rustStrategy) check(ctx context.Context, epoch int, path string) (*cargoCheck, []lspclient.Diagnostic, error) {
	if err := r.checking.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	defer r.checking.Release(1)
	if r.lastCheck == nil || r.lastCheck.epoch < epoch || r.lastCheck.trouble != "" {
		if r.lastCheck == nil || r.hasBackdatedEdit(ctx, r.lastCheck.ended) {
			r.forgetBuilds(ctx)
		}
		r.lastCheck = nil
		check := &cargoCheck{epoch: epoch}
		for range checkAttempts {
			again, err := r.runCheck(ctx, check)
			if err != nil {
				return nil, nil, err
			}
			if !again {
				break
			}
			r.Retried()
		}
		check.ended, r.lastCheck = time.Now(), check
	}
	return r.lastCheck, r.Pushed(path).Diagnostics, nil
}

// runCheck fills in check, and reports whether another attempt might do better.
func (r *rustStrategy) runCheck(ctx context.Context, check *cargoCheck) (again bool, err error) {
	// A check left by a caller that gave up must not be taken for ours.
	if err := r.Await(ctx, func() bool { now := r.state(); return now.Quiescent && !now.checking }); err != nil {
		return false, err
	}
	before := r.state()
	if before.Health == "error" {
		check.trouble = before.trouble()
		return false, nil
	}
	r.Notify("rust-analyzer/runFlycheck", object{"textDocument": nil})
	begun, err := r.AwaitFor(ctx, checkStartLimit, func() bool {
		now := r.state()
		return now.checksBegun > before.checksBegun || now.loads > before.loads || now.Message != before.Message && now.trouble() != ""
	})
	if err == nil {
		err = r.Await(ctx, func() bool { return !r.state().checking })
	}
	if err == nil {
		err = r.awaitWorker(ctx) // the last pushes and the status follow the end of the progress
	}
	if err != nil {
		return false, err
	}

	check.failed = map[string][]lspclient.Diagnostic{}
	for _, path := range r.FilesWithErrors() {
		check.failed[path] = r.Pushed(path).Diagnostics
	}
	after := r.state()
	switch {
	case after.loads > before.loads:
		check.trouble = "the project kept reloading"
		return true, nil
	case after.trouble() != "":
		check.trouble = after.trouble()
		return after.trouble() != before.trouble(), nil
	case !begun:
		check.trouble = "rust-analyzer did not start it"
		return false, nil
	}
	check.trouble = r.cutShort(ctx, len(check.failed) > 0)
	return check.trouble != "", nil
}

// awaitWorker returns once the server has sent the pushes that it had queued. Its
// main loop would answer a ping ahead of them, so this asks for nothing of the worker.
func (r *rustStrategy) awaitWorker(ctx context.Context) error {
	return r.Request(ctx, protocol.MethodWorkspaceWillRenameFiles, object{"files": []object{}}, nil)
}

// cutShort reads the copy of cargo's output that the server keeps. The server
// reports a cargo that was killed, or that failed in a dependency, just as it
// does one that found nothing.
func (r *rustStrategy) cutShort(ctx context.Context, foundErrors bool) string {
	logs := filepath.Join(r.Launch.Variables[cargoTargetDir], "flycheck0")
	output, err := r.Env.ReadFile(ctx, filepath.Join(logs, "stdout"), maxCargoLog)
	if err != nil {
		return "" // an older server, or a check command of the user's own
	}
	_, ending, finished := bytes.Cut(output, []byte(`"reason":"build-finished"`))
	stderr, _ := r.Env.ReadFile(ctx, filepath.Join(logs, "stderr"), maxCargoLog)
	switch {
	case !finished:
		return "it ended early"
	case bytes.Contains(stderr, []byte("(signal: ")) || !foundErrors && !bytes.Contains(ending, []byte("true")):
		return summary(string(stderr))
	}
	return ""
}

// blocker returns a file whose errors may have kept the compiler from reaching
// path, or "". Type errors do not hide those in the rest of their own crate, but
// a crate that fails is not built on, and some errors end the compilation early.
func (r *rustStrategy) blocker(ctx context.Context, check *cargoCheck, path string) string {
	blocker := ""
	for file, diagnostics := range check.failed {
		if (slices.ContainsFunc(diagnostics, endsCompilation) || !r.sameCrate(ctx, file, path)) && (blocker == "" || file < blocker) {
			blocker = file
		}
	}
	return blocker
}

// endsCompilation covers syntax and macro errors, which have no code, and
// imports, crates and modules that cannot be found.
func endsCompilation(d lspclient.Diagnostic) bool {
	return d.IsError() && slices.Contains([]string{"", "E0432", "E0433", "E0463", "E0583", "E0761"}, d.CodeText())
}

// sameCrate is true only where Cargo's default layout leaves no doubt.
func (r *rustStrategy) sameCrate(ctx context.Context, a, b string) bool {
	for dir := range paths.Upward(filepath.Dir(a)) {
		if !env.Exists(ctx, r.Env, filepath.Join(dir, "Cargo.toml")) {
			continue
		}
		inSources := func(path string) bool {
			name := paths.Relative(dir, path)
			return strings.HasPrefix(name, "src/") && !strings.HasPrefix(name, "src/bin/")
		}
		twoCrates := env.Exists(ctx, r.Env, filepath.Join(dir, "src", "lib.rs")) && env.Exists(ctx, r.Env, filepath.Join(dir, "src", "main.rs"))
		return inSources(a) && inSources(b) && !twoCrates
	}
	return false
}
