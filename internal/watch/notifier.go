package watch

import "slices"

// watchID names a watched folder, whatever path it has. It is never zero.
type watchID int32

// notifier is the system's source of events. Only wait and interrupt are
// called without the watcher's lock.
type notifier interface {
	// add watches a folder. It returns zero if it cannot promise an event for
	// every change there.
	add(path string) watchID
	remove(watchID)
	// drain delivers every event queued so far, with an empty name for those
	// about the folder itself. Left says that the name was deleted or moved away.
	// It reports false if some were lost.
	drain(deliver func(id watchID, name string, left bool)) (complete bool)
	// wait blocks until there are events. It reports false if none will come.
	wait() bool
	// interrupt ends wait for good.
	interrupt()
	close()
}

// noEvents watches nothing, so that every folder is polled.
type noEvents struct{}

func (noEvents) add(string) watchID                     { return 0 }
func (noEvents) remove(watchID)                         {}
func (noEvents) drain(func(watchID, string, bool)) bool { return true }
func (noEvents) wait() bool                             { return false }
func (noEvents) interrupt()                             {}
func (noEvents) close()                                 {}

// rewatch puts a watch on the folder that is now at f's path, if one can be had.
func (t *tree) rewatch(f *folder) {
	var id watchID
	// No event would tell a folder that its polled parent had moved.
	if f.parent == nil || f.parent.watch != 0 {
		id = t.notifier.add(f.path)
	}
	if old := f.watch; id != old {
		// Hold the new watch first: a folder about to be dropped may share it.
		t.unwatch(f)
		if f.watch = id; id != 0 {
			t.watched[id] = append(t.watched[id], f)
		}
		if old != 0 {
			// Another folder has taken this one's place.
			t.empty(f)
		}
	}
	t.trackPolling(f)
}

func (t *tree) unwatch(f *folder) {
	id := f.watch
	if id == 0 {
		return
	}
	f.watch = 0
	t.watched[id] = slices.DeleteFunc(t.watched[id], func(other *folder) bool { return other == f })
	if len(t.watched[id]) == 0 {
		delete(t.watched, id)
		t.notifier.remove(id)
	}
}

func (t *tree) trackPolling(f *folder) {
	if f.watch == 0 && (f.parent == nil || f.parent.watch != 0) {
		t.polled[f] = struct{}{}
	} else {
		delete(t.polled, f)
	}
}
