package watch

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (d *disk) polledFolders() int {
	d.sub.watcher.lock()
	defer d.sub.watcher.unlock()
	return len(d.sub.watcher.tree.polled)
}

func TestRealOverflowLosesNothing(t *testing.T) {
	d := newDisk(t, nil)
	setting, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	d.must(err)
	queue, err := strconv.Atoi(strings.TrimSpace(string(setting)))
	d.must(err)
	d.create("a", "b", "sub/edited", "sub/gone", "moved/x")
	d.watch()

	w := d.sub.watcher
	w.lock()
	for i := range queue + 1 {
		// In turn, as the kernel merges an event with its like before it.
		d.must(os.Chmod(d.path(string(rune('a'+i%2))), 0o600))
	}
	d.edit("sub/edited", "new/x")
	d.remove("sub/gone")
	d.move("moved", "here")
	w.tree.listen()
	overflowed := w.tree.lost
	w.unlock()
	if !overflowed {
		t.Skip("the folder is not watched by inotify")
	}
	d.want("changed a", "changed b", "created here/x", "deleted moved/x", "created new/x", "changed sub/edited", "deleted sub/gone")
	d.edit("here/x")
	d.want("changed here/x")
}

func TestPolledFoldersAreWatchedOnceThereIsRoom(t *testing.T) {
	d := newDisk(t, withFewWatches)
	d.create("a/x", "b/x")
	d.watch()
	if n := d.polledFolders(); n != 1 {
		t.Fatalf("%d folders are polled, want 1", n)
	}
	d.remove("a")
	d.edit("b/x")
	d.want("deleted a/x", "changed b/x")
	if n := d.polledFolders(); n != 0 {
		t.Fatalf("%d folders are still polled", n)
	}
	d.create("b/x")
	d.want("changed b/x")
}

func TestWantOfDescriptorsIsAnErrorAndLosesNothing(t *testing.T) {
	d := newDisk(t, nil)
	d.watch()
	d.create("sub/x")
	var limit unix.Rlimit
	d.must(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	d.must(unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Max: limit.Max}))
	withoutInstance := d.hub.Subscribe(d.path("sub"))
	defer withoutInstance.Close()
	_, err := d.sub.Sync(t.Context())
	d.must(unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
	if messages.CodeOf(err) != messages.FSIOError {
		t.Fatalf("got %v", err)
	}
	d.want("created sub/x")

	d.sub = withoutInstance
	d.sub.watcher.lock() // the first scan is over
	d.sub.watcher.unlock()
	d.want()
	d.edit("sub/x")
	d.want("changed sub/x")
}

func TestWriteThroughAMemoryMapIsSeen(t *testing.T) {
	d := newDisk(t, nil)
	d.create("x")
	d.watch()
	file, err := os.OpenFile(d.path("x"), os.O_RDWR, 0)
	d.must(err)
	mapped, err := unix.Mmap(int(file.Fd()), 0, 3, unix.PROT_WRITE, unix.MAP_SHARED)
	d.must(err)
	copy(mapped, "new")
	d.must(unix.Munmap(mapped))
	d.must(file.Close())
	d.want("changed x")
}

func TestPipesAreNotFiles(t *testing.T) {
	eachWay(t, func(d *disk) {
		d.create("x")
		d.watch()
		d.remove("x")
		d.must(unix.Mkfifo(d.path("x"), 0o600))
		d.link("y", "x")
		d.want("deleted x")
	})
}

func TestChurnWithoutASyncTakesBoundedMemory(t *testing.T) {
	d := newDisk(t, nil)
	d.create("0")
	d.watch()
	const renames = 3 * maxHints / 2
	for i := range renames {
		d.move(fmt.Sprint(i), fmt.Sprint(i+1))
	}
	w := d.sub.watcher
	eventually(t, "the queue is read", func() bool {
		w.lock()
		defer w.unlock()
		queued, _ := queuedBytes(w.tree.notifier.(*inotify).fd)
		if held := len(w.tree.hints) + len(w.pending[d.sub]); held > maxHints+100 {
			t.Errorf("%d paths are held", held)
		}
		return queued == 0
	})
	d.want("deleted 0", fmt.Sprint("created ", renames))
}

func TestCloseReleasesTheInstance(t *testing.T) {
	d := newDisk(t, nil)
	d.watch()
	d.sub.Close()
	eventually(t, "no inotify descriptor is open", func() bool {
		descriptors, err := os.ReadDir("/proc/self/fd")
		d.must(err)
		return !slices.ContainsFunc(descriptors, func(fd os.DirEntry) bool {
			target, _ := os.Readlink("/proc/self/fd/" + fd.Name())
			return target == "anon_inode:inotify"
		})
	})
	// Or a finalizer could have closed it.
	runtime.KeepAlive(d.sub)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(30 * time.Second)
	for tick := time.Tick(2 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestAFileThatWasGoneForAWhileIsMarked(t *testing.T) {
	d := newDisk(t, withEvents)
	d.create("backed up", "edited", "in/folder", "recreated", "renamed over", "seen gone")
	d.watch()
	d.remove("seen gone")
	other := d.hub.Subscribe(d.root)
	defer other.Close()
	_, err := other.Sync(t.Context())
	d.must(err)

	d.move("backed up", "backup")
	d.move("in", "out")
	d.remove("recreated")
	d.edit("backed up", "edited", "recreated", "seen gone", "draft")
	d.move("draft", "renamed over")
	d.move("out", "in")
	d.remove("backup")
	changes, err := d.sub.Sync(t.Context())
	d.must(err)
	var want []Change
	for _, name := range []string{"backed up", "edited", "in/folder", "recreated", "renamed over", "seen gone"} {
		want = append(want, Change{d.path(name), Changed, name != "edited" && name != "renamed over"})
	}
	if !slices.Equal(changes, want) {
		t.Errorf("changes = %v, want %v", changes, want)
	}
}
