package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rivo/uniseg"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	// progressDelay spares quick work a flicker.
	progressDelay    = 300 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	spinner          = `|/-\`
)

// showProgress keeps one line up to date with what calls under the returned
// context wait for. Done erases it.
func (s *stream) showProgress(ctx context.Context, label string) (_ context.Context, done func()) {
	if !s.ansi {
		return ctx, func() {}
	}
	var (
		latest  atomic.Pointer[messages.Progress]
		drawing sync.WaitGroup
		stop    = make(chan struct{})
		began   = time.Now()
	)
	latest.Store(&messages.Progress{Message: label})
	drawing.Go(func() {
		defer s.setStatus("")
		for frame, wait := 0, progressDelay; ; frame, wait = frame+1, progressInterval {
			select {
			case <-stop:
				return
			case <-time.After(wait):
			}
			text := strings.Join(strings.Fields(tools.ProgressText(latest.Load())), " ")
			line := fmt.Sprintf("%c %ds %s", spinner[frame%len(spinner)], time.Since(began)/time.Second, visible(text))
			// A line that wraps could not be erased.
			s.setStatus(s.paint(tools.Faint, head(line, s.width()-1)))
		}
	})
	return toolkeeper.WithProgress(ctx, latest.Store), func() {
		close(stop)
		drawing.Wait()
	}
}

// head returns as much of text as fits in columns.
func head(text string, columns int) string {
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if columns -= characters.Width(); columns < 0 {
			start, _ := characters.Positions()
			return text[:start]
		}
	}
	return text
}
