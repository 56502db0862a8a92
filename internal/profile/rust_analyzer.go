package profile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/protocol"
	"golang.org/x/sync/semaphore"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
)

var rustAnalyzer = &Profile{
	Name:       "rust-analyzer",
	Command:    "rust-analyzer",
	ServerInfo: "rust-analyzer",
	Install:    Install{Manual: "rustup component add rust-analyzer rust-src"},
	Extensions: extensions("rust", ".rs"),
	Roots: []Marker{
		{Names: []string{"Cargo.toml"}, Containing: "[workspace"},
		{Names: []string{"Cargo.toml", "rust-project.json"}},
	},
	Prepare: func(ctx context.Context, launch *Launch) error {
		if err := refuseOwnBuildCode(ctx, launch); err != nil {
			return err
		}
		settings := object{
			// We start each check ourselves, so that none is cancelled by another.
			"checkOnSave": false,
			// Its workers send the pushes. Two could send a file's lists in the wrong order.
			"numThreads":   1,
			"cachePriming": object{"enable": false},
			"files":        object{"watcher": "client"},
			"workspace":    object{"symbol": object{"search": object{"kind": "all_symbols"}}},
		}
		launch.InitializationOptions, launch.Configuration = settings, object{"rust-analyzer": settings}
		// Our own build folder neither litters the project nor holds the lock on
		// the user's.
		digest := sha256.Sum256([]byte(launch.Root))
		target := filepath.Join(launch.Env.WorkDir(), "cargo", fmt.Sprintf("%s-%x", filepath.Base(launch.Root), digest[:6]))
		launch.Variables = map[string]string{cargoTargetDir: target}
		return nil
	},
	PrivateTemp: true,
	Rules: mirror.Rules{
		RestartOn:   []string{"**/Cargo.toml", "**/build.rs", "**/rust-project.json", "**/rust-toolchain{,.toml}", "**/.cargo/config{,.toml}"},
		OpenChanged: true,
		Breaks:      position.BreaksLF,
	},
	ReadsClosed: true,
	Strategy: func(s *Server) Strategy {
		return &rustStrategy{wholeProject: wholeProject{puller{s}}, checking: semaphore.NewWeighted(1)}
	},
}

const cargoTargetDir = "CARGO_TARGET_DIR"

// Without that process, each macro is an error and what it generates is missing.
var macroServerGone = regexp.MustCompile("proc-macro server for workspace `[^`]*` exited")

// rustStrategy needs two proofs. The server's own analysis is complete once it
// says that it is quiescent, but misses most errors. The rest come by push from
// a cargo check, which must have begun after the last change, and ended.
type rustStrategy struct {
	wholeProject

	mu     sync.Mutex
	status rustStatus
	// loads counts the times that the server has begun to load the project.
	loads       int
	checksBegun int
	checks      []lspclient.Text // those running, one per Cargo workspace

	// edited are the files changed in place since the last check.
	edited []string

	checking  *semaphore.Weighted
	lastCheck *cargoCheck
}

type rustStatus struct {
	Health    string `json:"health"`
	Quiescent bool   `json:"quiescent"`
	Message   string `json:"message"`
}

func (r *rustStrategy) Observe(method string, params []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch method {
	case "experimental/serverStatus":
		var status rustStatus
		if lspwire.Unmarshal(params, &status) == nil {
			if !status.Quiescent && (r.status.Quiescent || r.loads == 0) {
				r.loads++
			}
			r.status = status
		}
		if macroServerGone.MatchString(status.Message) {
			r.Abandon(errors.New("its procedural macro server exited"))
		}
	case protocol.MethodProgress:
		var p lspclient.ProgressParams
		if lspwire.Unmarshal(params, &p) != nil || !strings.HasPrefix(string(p.Token), "rust-analyzer/flycheck/") {
			return
		}
		switch p.Value.Kind {
		case "begin":
			r.checksBegun++
			r.checks = append(r.checks, p.Token)
		case "end":
			r.checks = slices.DeleteFunc(r.checks, func(token lspclient.Text) bool { return token == p.Token })
		}
	}
}

func (r *rustStrategy) Changed(changes []mirror.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, change := range changes {
		if change.Op != watch.Deleted && !change.Sent && r.Mirror.IsSource(change.Path) {
			// It would read the file at some later time, with no word of when.
			r.Abandon(fmt.Errorf("%w: more files changed than can be sent", mirror.ErrStale))
		}
		if change.Op == watch.Changed && !slices.Contains(r.edited, change.Path) {
			r.edited = append(r.edited, change.Path)
		}
	}
}

// rustState is a consistent reading of what Observe has seen.
type rustState struct {
	rustStatus
	loads, checksBegun int
	checking           bool
}

func (r *rustStrategy) state() rustState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return rustState{r.status, r.loads, r.checksBegun, len(r.checks) > 0}
}

// Warm ignores a "quiescent" sent before loading has even begun.
func (r *rustStrategy) Warm(ctx context.Context) error {
	return r.Await(ctx, func() bool { now := r.state(); return now.loads > 0 && now.Quiescent })
}

func (r *rustStrategy) Settle(ctx context.Context) error {
	// A new file may start a reload, which is announced before the ping's reply.
	if err := r.Ping(ctx); err != nil {
		return err
	}
	if err := r.Warm(ctx); err != nil {
		return err
	}
	return r.Mirror.Follow(ctx, r.WatchedFolders()) // path dependencies
}

// troubles are the parts of a status message that mean that code goes unchecked.
// Other warnings, such as those about the sysroot's sources, do not.
var troubles = []string{
	"Failed to discover workspace", "Failed to load workspaces", "Failed to run build scripts",
	"Failed to read Cargo metadata with dependencies for `", "cargo check failed to start",
}

func (s rustStatus) trouble() string {
	for _, trouble := range troubles {
		if at := strings.Index(s.Message, trouble); at >= 0 {
			return summary(s.Message[at:])
		}
	}
	if s.Health == "error" {
		return summary(s.Message)
	}
	return ""
}

// summary prefers the line in which cargo names the cause.
func summary(message string) string {
	if at := strings.Index(message, "error: "); at >= 0 {
		message = message[at:]
	}
	return firstLine(message)
}

func (r *rustStrategy) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	check, checked, err := r.check(ctx, v.Epoch, d.Path)
	if err != nil {
		return Report{}, err
	}
	own, err := r.Pull(ctx, d.URI)
	if err == nil && len(own) > 0 {
		err = r.Ping(ctx) // word that the macro server has died follows the errors that it caused
	}
	if err != nil {
		return Report{}, err
	}
	found := mergeRust(checked, own)
	unlinked := slices.ContainsFunc(own, func(d lspclient.Diagnostic) bool { return d.CodeText() == "unlinked-file" })
	switch {
	case check.trouble != "" && (unlinked || !slices.ContainsFunc(found, lspclient.Diagnostic.IsError)):
		return unconfirmed(found, "cargo check could not run: "+check.trouble), nil
	case unlinked && len(checked) == 0:
		return notChecked("no crate includes it: it has no mod declaration, or one that cfg turns off"), nil
	case slices.ContainsFunc(checked, lspclient.Diagnostic.IsError):
		return confirmed(found), nil
	}
	if blocker := r.blocker(ctx, check, d.Path); blocker != "" {
		return unconfirmed(found, "cargo check may have stopped short of it, at the errors in "+r.name(blocker)), nil
	}
	return confirmed(found), nil
}

// Sweep has what the compiler found; a crate behind one that fails has nothing.
func (r *rustStrategy) Sweep(ctx context.Context, v *mirror.Visit, changed []string) (map[string][]lspclient.Diagnostic, string, error) {
	check, _, err := r.check(ctx, v.Epoch, changed[0])
	if err != nil {
		return nil, "", err
	}
	found := r.pushed()
	for path, diagnostics := range found {
		found[path] = mergeRust(diagnostics, nil)
	}
	switch {
	case check.trouble != "":
		return found, "cargo check could not run: " + check.trouble, nil
	case len(check.failed) > 0:
		return found, "cargo does not check crates that depend on one with errors", nil
	}
	return found, "", nil
}

// mergeRust drops what would be said twice: the server's own finding where the
// compiler has the same one, and the notes that point back at another.
func mergeRust(checked, own []lspclient.Diagnostic) []lspclient.Diagnostic {
	found := slices.DeleteFunc(slices.Clone(checked), func(d lspclient.Diagnostic) bool { return d.Level() == protocol.DiagnosticSeverityHint })
	for _, d := range own {
		repeats := func(c lspclient.Diagnostic) bool { return c.Level() == d.Level() && c.Range.Touches(d.Range) }
		if d.CodeText() != "unlinked-file" && d.CodeText() != "inactive-code" && !slices.ContainsFunc(checked, repeats) {
			found = append(found, d)
		}
	}
	return found
}
