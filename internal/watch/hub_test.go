package watch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestSubscriptionsShareAWatcherAndKeepTheirOwnPlace(t *testing.T) {
	busy := newDisk(t, nil)
	idle := *busy
	busy.watch()
	idle.watch()
	if busy.sub.watcher != idle.sub.watcher {
		t.Fatal("one root has two watchers")
	}
	for i := range 20 {
		name := fmt.Sprint(i)
		busy.create(name)
		busy.want("created " + name)
		busy.remove(name)
		busy.want("deleted " + name)
	}
	busy.sub.Close()
	busy.sub.Close()
	if _, err := busy.sub.Sync(t.Context()); messages.CodeOf(err) != messages.Closed {
		t.Errorf("Sync after Close: %v", err)
	}
	idle.create("x")
	idle.want("created x")
	if idle.sub.Close(); len(idle.hub.watchers) != 0 {
		t.Error("the watcher outlived its subscriptions")
	}
}

func TestConcurrentWritersEachSeeTheirOwnWrites(t *testing.T) {
	eachWay(t, func(d *disk) {
		var writers sync.WaitGroup
		for i := range 4 {
			own := *d
			own.sub = d.hub.Subscribe(d.root)
			defer own.sub.Close()
			own.sync()
			writers.Go(func() {
				for n := range 40 {
					name := fmt.Sprintf("%d/%d/file", i, n/4)
					own.put(name, fmt.Sprint(n))
					if got := own.sync(); !strings.Contains(strings.Join(got, "\n"), "ed "+name) {
						d.Errorf("%s is not in %q", name, got)
					}
				}
			})
		}
		writers.Wait()
	})
}

// gated holds each attempt to watch a folder until the test lets it pass.
type gated struct {
	noEvents
	reached, pass chan struct{}
}

func (g gated) add(string) watchID {
	select {
	case g.reached <- struct{}{}:
		<-g.pass
	case <-g.pass:
	}
	return 0
}

func TestCancelledSyncLosesNothing(t *testing.T) {
	gate := gated{reached: make(chan struct{}), pass: make(chan struct{})}
	d := newDisk(t, func(t *tree) {
		withStats(t)
		t.notifier = gate
	})
	d.sub = d.hub.Subscribe(d.root)
	defer d.sub.Close()
	cancelMidway := func() {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			<-gate.reached
			cancel()
		}()
		if _, err := d.sub.Sync(ctx); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		gate.pass <- struct{}{}
	}
	cancelMidway() // in the first scan
	d.sub.watcher.lock()
	d.sub.watcher.take(d.sub)
	d.sub.watcher.unlock()
	d.create("x")
	cancelMidway() // in a comparison of stats
	close(gate.pass)
	d.want("created x")
}

func TestWholeDiskIsRefused(t *testing.T) {
	d := newDisk(t, func(t *tree) { t.maxEntries = 3 })
	d.create("a/1", "a/2", "b/3")
	sub := d.hub.Subscribe(d.root)
	defer sub.Close()
	for range 2 {
		if _, err := sub.Sync(t.Context()); err == nil || !strings.Contains(err.Error(), "open a project folder") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRelativeRootIsRefused(t *testing.T) {
	sub := new(Hub).Subscribe("src")
	defer sub.Close()
	if _, err := sub.Sync(t.Context()); messages.CodeOf(err) != messages.InvalidArgument {
		t.Errorf("got %v", err)
	}
}
