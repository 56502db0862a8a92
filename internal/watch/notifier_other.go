//go:build !linux

package watch

// newNotifier has none to offer: kqueue needs a descriptor for each file, and
// neither FSEvents nor ReadDirectoryChangesW promises an event by the time that
// a write returns.
func newNotifier() notifier { return noEvents{} }
