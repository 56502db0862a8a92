package lsp

import (
	"context"
	"fmt"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const (
	sampleEvery = time.Second
	// busyShare of a core means that a server is working, if only on a download.
	busyShare = 0.015
)

// monitor looks at the process while it loads and around calls.
//
// It tells the supervisor of CPU use, since a server with one thread answers no
// ping while it checks a large project. And it has a server that is over the
// memory ceiling replaced, between calls and at no cost to its restart budget.
func (s *server) monitor(ctx context.Context, link *supervisor.Link) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	var (
		cpu     time.Duration
		ceiling int64
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		waitedOn := !s.isWarm() || s.calls.Load() > 0
		if !waitedOn && !s.used.Swap(false) {
			continue
		}
		usage, known := s.process.Usage()
		// Where it cannot be measured, only calls that keep timing out show a hang.
		if !known || (usage.CPU-cpu).Seconds() > busyShare*sampleEvery.Seconds() {
			link.Alive()
		}
		cpu = usage.CPU
		if waitedOn || !known || s.limits.MaxMemoryMB == 0 {
			continue
		}
		if ceiling == 0 {
			ceiling = int64(s.limits.MaxMemoryMB) << 20
			// If a fresh process is over it too, the project needs that much.
			if s.memory.recycled.Load() && usage.RSS > ceiling {
				ceiling = usage.RSS * 3 / 2
			}
		}
		if usage.RSS > ceiling && s.gate.TryAcquire(wholeGate) {
			s.memory.recycled.Store(true)
			s.client.Abandon(fmt.Errorf("%w: it uses %d MB, and lsp.maxMemoryMb is %d", mirror.ErrStale, usage.RSS>>20, s.limits.MaxMemoryMB))
			return
		}
	}
}
