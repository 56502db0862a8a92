package agent

import (
	"context"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// pollEvery is for the folders that inotify cannot cover, such as Windows drives.
const pollEvery = time.Second

// watch reports until ctx ends. While the caller takes one report, changes merge into the next.
func (c *cell) watch(ctx context.Context, request *messages.FsWatchRequest) error {
	folder, err := c.locate(request.GetPath())
	if err == nil {
		_, err = c.files.ReadDir(ctx, folder)
	}
	if err != nil {
		return err
	}
	subscription := c.watchers.Subscribe(folder)
	defer subscription.Close()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for first := true; ; first = false {
		changes, err := subscription.Sync(ctx)
		if report, empty := c.report(folder, changes); err == nil && (first || !empty) {
			_, err = callback.Call[*messages.Done](ctx, report)
		}
		if err != nil {
			return err
		}
		select {
		case <-subscription.Stirred():
		case <-poll.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *cell) report(folder string, changes []watch.Change) (report *messages.FsChanges, empty bool) {
	report, empty = &messages.FsChanges{}, true
	lists := map[watch.Op]*[]string{watch.Created: &report.Created, watch.Changed: &report.Changed, watch.Deleted: &report.Deleted}
	for _, change := range changes {
		if depth := c.settings.WatchMaxDepth; depth == 0 || strings.Count(paths.Relative(folder, change.Path), "/") < depth {
			*lists[change.Op], empty = append(*lists[change.Op], c.name(change.Path)), false
		}
	}
	return report, empty
}
