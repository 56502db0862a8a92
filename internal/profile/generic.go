package profile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Generic is the profile of any server that has none of its own.
var Generic = &Profile{
	Name:     "generic",
	Rules:    mirror.Rules{Saves: mirror.SaveIfAsked},
	Strategy: func(s *Server) Strategy { return newGeneric(s) },
}

func newGeneric(s *Server) *generic { return &generic{puller: puller{s}, started: time.Now()} }

// These bound how long we look for evidence. None of them stands in for it:
// when one runs out, the answer is marked unconfirmed.
const (
	firstRetry = 25 * time.Millisecond
	maxRetry   = 500 * time.Millisecond
	// retryUntil is the server's age up to which an empty answer is retried.
	retryUntil = 7500 * time.Millisecond
	// pushLimit is how long a first push may take, once no task is running.
	pushLimit = 3 * time.Second
	// secondPushLimit is how long a list may follow an empty push.
	secondPushLimit = 500 * time.Millisecond
)

// generic assumes only the protocol, and doubts an empty answer from a server
// that may still be loading.
type generic struct {
	puller
	started time.Time
	// found is set once the server has reported a problem.
	found atomic.Bool
}

// mayBeCold reports whether the server has yet to show that it has loaded.
func (g *generic) mayBeCold() bool {
	return !g.found.Load() && g.TasksFinished() == 0 && time.Since(g.started) < g.Warmup
}

// retryTime returns how much longer an empty answer is worth asking for again.
func (g *generic) retryTime() time.Duration {
	if !g.mayBeCold() {
		return 0
	}
	return min(retryUntil, g.Warmup) - time.Since(g.started)
}

// Warm gives the server the chance to register capabilities and to begin tasks.
func (g *generic) Warm(ctx context.Context) error { return g.CatchUp(ctx) }

// persist calls try until it gives an answer that is not doubtful, or one that
// a warm and idle server gave. It reports false if retries run out first.
func (g *generic) persist(ctx context.Context, try func() (doubtful bool, err error)) (bool, error) {
	for pause := firstRetry; ; pause = min(2*pause, maxRetry) {
		wasCold, finished := g.mayBeCold(), g.TasksFinished()
		doubtful, err := try()
		undisturbed := func() bool { return g.Idle() && g.TasksFinished() == finished }
		switch {
		case err != nil:
			return false, err
		case !undisturbed():
			err = g.Await(ctx, g.Idle)
		case !doubtful || !wasCold:
			return true, nil
		case g.mayBeCold() && g.retryTime() <= 0:
			return false, nil
		default:
			_, err = g.AwaitFor(ctx, pause, func() bool { return !undisturbed() })
		}
		if err != nil {
			return false, err
		}
		g.Retried()
	}
}

func (g *generic) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	if !g.pulls() {
		d = v.Reopen(d, false)
		if report, err := g.awaitPush(ctx, d); err != nil || !g.pulls() {
			return report, err
		}
	}
	var found []lspclient.Diagnostic
	sure, err := g.persist(ctx, func() (_ bool, err error) {
		found, err = g.Pull(ctx, d.URI)
		// Some servers push what a slower checker finds. Such a list cannot be
		// told from a stale one once any file has changed.
		if push, current := g.pushFor(d); current && !v.Outdated(d) {
			found = slices.Concat(found, push.Diagnostics)
		}
		return len(found) == 0, err
	})
	if len(found) > 0 {
		g.found.Store(true)
	}
	if !sure {
		return unconfirmed(found, g.Name+" has only just started and has reported nothing yet, so it may still be loading"), err
	}
	return confirmed(found), nil
}

func (g *generic) pulls() bool { return g.Offers(protocol.MethodTextDocumentDiagnostic) }

// pushFor returns the last push, and whether it came after this version was sent
// and does not name an earlier one.
func (g *generic) pushFor(d *mirror.Document) (lspclient.Push, bool) {
	push := g.Pushed(d.Path)
	if push.Serial <= d.PushesBefore || push.Version != 0 && push.Version < d.Version {
		return lspclient.Push{}, false
	}
	return push, true
}

func (g *generic) awaitPush(ctx context.Context, d *mirror.Document) (Report, error) {
	pushed := func() bool { _, current := g.pushFor(d); return current || g.pulls() }
	listed := func() bool { push, _ := g.pushFor(d); return len(push.Diagnostics) > 0 || g.pulls() }
	// The limits run from when the text was sent, so asking again costs nothing.
	await := func(limit time.Duration, met func() bool) error {
		if _, err := g.AwaitFor(ctx, max(limit-time.Since(d.Sent), g.retryTime()), met); err != nil {
			return err
		}
		return g.Await(ctx, g.Idle)
	}
	err := await(pushLimit, pushed)
	if err == nil {
		err = await(secondPushLimit, listed)
	}
	push, current := g.pushFor(d)
	switch {
	case len(push.Diagnostics) > 0:
		g.found.Store(true)
		return confirmed(push.Diagnostics), err
	case current:
		return unconfirmed(nil, g.Name+" published an empty list, and has no way to say that it is final"), err
	default:
		return unconfirmed(nil, g.Name+" published nothing for this version of the file"), err
	}
}

// Rename is surely complete if it touches every file that contains the name.
// Short of that it takes a warm server's word.
func (g *generic) Rename(ctx context.Context, v *mirror.Visit, r Rename) (edit lspclient.WorkspaceEdit, unseen []string, err error) {
	inside, outside, err := g.mentions(ctx, r.OldName)
	if err != nil {
		return edit, nil, err
	}
	openAll(ctx, v, representatives(inside))
	sure, err := g.persist(ctx, func() (_ bool, err error) {
		edit, err = g.requestRename(ctx, r)
		return len(untouched(inside, edit)) > 0, err
	})
	if err == nil && !sure {
		err = messages.LSPServerError.Errorf("%s may still be loading, and its rename leaves out %s, which also contains %q; nothing was written. Ask again in %s",
			g.Name, g.name(untouched(inside, edit)[0]), r.OldName, (g.Warmup - time.Since(g.started)).Round(time.Second))
	}
	return edit, untouched(outside, edit), err
}

func (g *generic) Reach(ctx context.Context, v *mirror.Visit, name string, uses bool) ([]string, error) {
	unseen, err := g.puller.Reach(ctx, v, name, uses)
	return unseen, cmp.Or(err, g.awaitTasks(ctx))
}

// awaitTasks waits for the tasks that the server begins for what it was sent.
func (g *generic) awaitTasks(ctx context.Context) error {
	return cmp.Or(g.CatchUp(ctx), g.Await(ctx, g.Idle))
}

func (g *generic) Index(ctx context.Context, v *mirror.Visit, query string) (string, error) {
	gap, err := g.puller.Index(ctx, v, query)
	err = cmp.Or(err, g.awaitTasks(ctx))
	if g.mayBeCold() {
		gap = strings.TrimSuffix(fmt.Sprintf("%s has only just started and may still be loading; %s", g.Name, gap), "; ")
	}
	return gap, err
}
