package cli

import (
	"context"
	"time"
)

// resizes ticks until ctx ends, since a console has no signal for a new size.
func resizes(ctx context.Context) func(func() bool) {
	return func(yield func() bool) {
		for ticks := time.Tick(250 * time.Millisecond); ctx.Err() == nil && yield(); {
			<-ticks
		}
	}
}
