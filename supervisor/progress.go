package supervisor

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

type progressKey struct{}

// WithProgress returns a context whose calls tell report what they are waiting
// for. report runs on the goroutine that is in Call, never in an actor and never
// concurrently with itself. While it runs, only the latest news is kept.
func WithProgress(ctx context.Context, report func(*messages.Progress)) context.Context {
	var mu sync.Mutex
	return context.WithValue(ctx, progressKey{}, func(progress *messages.Progress) {
		mu.Lock()
		defer mu.Unlock()
		report(progress)
	})
}

// ReportProgress tells the caller behind ctx, if it listens, what its call is
// waiting for. From Handle it never blocks, and it is not a sign of life.
func ReportProgress(ctx context.Context, progress *messages.Progress) {
	if report := reporterOf(ctx); report != nil {
		report(progress)
	}
}

func reporterOf(ctx context.Context) func(*messages.Progress) {
	report, _ := ctx.Value(progressKey{}).(func(*messages.Progress))
	return report
}

// progressBox carries the latest progress to the goroutine that is in Call.
type progressBox struct {
	latest atomic.Pointer[messages.Progress]
	filled chan struct{} // nil if the caller does not listen
}

func (b *progressBox) put(progress *messages.Progress) {
	b.latest.Store(progress)
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

func (b *progressBox) deliver(report func(*messages.Progress)) {
	if progress := b.latest.Swap(nil); progress != nil && report != nil {
		report(progress)
	}
}
