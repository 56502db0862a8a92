//go:build !windows

package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// resizes receives when the terminal's size may have changed, until ctx ends.
func resizes(ctx context.Context) <-chan os.Signal {
	changes := make(chan os.Signal, 1)
	changes <- syscall.SIGWINCH // there may have been one while the scope started
	signal.Notify(changes, syscall.SIGWINCH)
	context.AfterFunc(ctx, func() {
		signal.Stop(changes)
		close(changes)
	})
	return changes
}
