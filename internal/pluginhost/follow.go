package pluginhost

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	// lateBudgets is how many edit budgets after an edit a step stops waiting for its check.
	lateBudgets = 3
	// maxReadChecks bounds the checks that reads cause, which nobody is waiting for.
	maxReadChecks = 4
)

// follower tells one session's model which errors its edits introduce.
//
// A file's errors are noted just before an edit, and again after it. Any earlier
// note would be worthless, since other files may have changed them. Without the
// first, no error is called new.
type follower struct {
	backend tools.Backend
	files   fileSource

	// life is the context of checks, which may outlast the requests that start them.
	life       context.Context
	end        context.CancelFunc
	work       sync.WaitGroup
	readChecks chan struct{}

	mu sync.Mutex
	// coming is the state of each file for which an edit has been announced.
	coming map[string]origin
	// untold is each file's check whose result the model has not had.
	untold map[string]*check
	// missing has the notices of servers that are not installed, which are given once.
	missing map[string]bool
}

// check is the look at a file after an edit.
type check struct {
	from origin
	// patience ends when steps no longer wait for it.
	patience time.Time
	cancel   context.CancelFunc
	done     chan struct{}
	found    finding // set before done is closed
}

func newFollower(backend tools.Backend, files fileSource) *follower {
	f := &follower{
		backend: backend, files: files, readChecks: make(chan struct{}, maxReadChecks),
		coming: map[string]origin{}, untold: map[string]*check{}, missing: map[string]bool{},
	}
	f.life, f.end = context.WithCancel(context.Background())
	return f
}

func (f *follower) close() {
	f.mu.Lock()
	f.end()
	f.mu.Unlock()
	f.work.Wait()
}

// start runs work with the values of ctx, until it is cancelled or f is closed.
// The caller holds f.mu.
func (f *follower) start(ctx context.Context, work func(context.Context)) context.CancelFunc {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	if f.life.Err() == nil {
		f.work.Go(func() {
			defer cancel()
			defer context.AfterFunc(f.life, cancel)()
			work(ctx)
		})
	}
	return cancel
}

// read starts the file's servers and has them check it, so that the check
// before an edit is quick, without holding up the read.
func (f *follower) read(ctx context.Context, path string, under *setup) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.start(ctx, func(ctx context.Context) {
		if _, err := f.backend.Call(ctx, "warm", &messages.WarmRequest{FilePath: path}); err != nil || !under.followsEdits() {
			return
		}
		select {
		case f.readChecks <- struct{}{}:
			f.examine(ctx, path, under)
			<-f.readChecks
		default:
		}
	})
}

// before notes the state of a file that is about to be edited.
func (f *follower) before(ctx context.Context, path string, under *setup) {
	f.mu.Lock()
	earlier := f.untold[path]
	f.mu.Unlock()
	if earlier != nil {
		return // the two edits will be judged as one
	}
	limited, cancel := context.WithTimeout(ctx, under.editBudget())
	defer cancel()
	found := f.examine(limited, path, under)
	from, err := origin{found.text, found.verdict.GetDiagnostics(), found.verdict.GetStatus() == messages.StatusConfirmed}, found.err
	if err != nil && messages.CodeOf(err) != messages.LSPNoServer {
		from.text, err = f.text(ctx, path, under)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	// Edits run one at a time, so any other entry is left from one that failed.
	clear(f.coming)
	switch {
	case err == nil:
		f.coming[path] = from
	case messages.CodeOf(err) == messages.FSNotFound:
		f.coming[path] = origin{known: true}
	}
}

// after returns what to add to the result of an edit, which is nothing if the
// server confirms in time that it introduced no error.
func (f *follower) after(ctx context.Context, path string, under *setup) string {
	c := &check{patience: time.Now().Add(lateBudgets * under.editBudget()), done: make(chan struct{})}
	f.mu.Lock()
	c.from = f.coming[path]
	delete(f.coming, path)
	if earlier := f.untold[path]; earlier != nil {
		earlier.cancel()
		c.from = earlier.from
	}
	f.untold[path] = c
	c.cancel = f.start(ctx, func(ctx context.Context) {
		defer close(c.done)
		c.found = f.examine(ctx, path, under)
	})
	f.mu.Unlock()

	if !c.ends(ctx, time.Now().Add(under.editBudget())) {
		return filepath.Base(path) + stillChecking
	}
	return f.tell(path, c, false)
}

// late returns the results that were not ready for their edits, and are now.
func (f *follower) late(ctx context.Context) string {
	f.mu.Lock()
	checks := maps.Clone(f.untold)
	f.mu.Unlock()
	var reports []string
	for _, path := range slices.Sorted(maps.Keys(checks)) {
		if c := checks[path]; c.ends(ctx, c.patience) {
			reports = append(reports, f.tell(path, c, true))
		}
	}
	return strings.Join(reports, "\n")
}

// ends reports whether the check is done by the deadline.
func (c *check) ends(ctx context.Context, deadline time.Time) bool {
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	select {
	case <-c.done:
	case <-limited.Done():
	}
	select {
	case <-c.done:
		return ctx.Err() == nil // what is told to a cancelled request is lost
	default:
		return false
	}
}

// tell words a finished check, once.
func (f *follower) tell(path string, c *check, late bool) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.untold[path] != c {
		return ""
	}
	delete(f.untold, path)
	if code := messages.CodeOf(c.found.err); !late && code == messages.LSPCommandNotFound {
		if f.missing[c.found.err.Error()] {
			return ""
		}
		f.missing[c.found.err.Error()] = true
	}
	return report(path, c.from, c.found, late)
}
