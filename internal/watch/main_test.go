package watch

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	goleak.VerifyTestMain(m)
}

// scarce refuses watches past a limit, as the kernel does with ENOSPC.
type scarce struct {
	notifier
	tree  *tree
	limit int
}

func (s *scarce) add(path string) watchID {
	id := s.notifier.add(path)
	if id != 0 && s.tree.watched[id] == nil && len(s.tree.watched) >= s.limit {
		s.remove(id)
		return 0
	}
	return id
}

// lossy drops every event, as a queue does that is always full.
type lossy struct{ notifier }

func (l lossy) drain(func(watchID, string, bool)) bool {
	l.notifier.drain(func(watchID, string, bool) {})
	return false
}

func withEvents(*tree) {}

func withStats(t *tree) {
	t.notifier.close()
	t.notifier = noEvents{}
}

func withFewWatches(t *tree) { t.notifier = &scarce{t.notifier, t, 2} }

func withLostEvents(t *tree) { t.notifier = lossy{t.notifier} }

var exactWays = map[string]func(*tree){"events": withEvents, "stats": withStats, "few watches": withFewWatches}

// disk is a root under test. Paths given to it are relative to the root.
type disk struct {
	testing.TB
	root string
	hub  *Hub
	sub  *Subscription
}

func newDisk(t testing.TB, tune func(*tree)) *disk {
	d := &disk{TB: t, root: filepath.Join(t.TempDir(), "in", "my prøject"), hub: &Hub{tune: tune}}
	d.must(os.MkdirAll(d.root, 0o755))
	return d
}

func eachWay(t *testing.T, test func(d *disk)) {
	for name, tune := range exactWays {
		t.Run(name, func(t *testing.T) { test(newDisk(t, tune)) })
	}
}

func (d *disk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *disk) path(name string) string { return filepath.Join(d.root, name) }

func (d *disk) put(name, content string) {
	d.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.must(os.WriteFile(d.path(name), []byte(content), 0o644))
}

func (d *disk) create(names ...string) {
	d.Helper()
	for _, name := range names {
		d.put(name, "old")
	}
}

func (d *disk) edit(names ...string) {
	d.Helper()
	for _, name := range names {
		d.put(name, "new")
	}
}

func (d *disk) move(from, to string) {
	d.Helper()
	d.must(os.Rename(d.path(from), d.path(to)))
}

func (d *disk) remove(name string) {
	d.Helper()
	d.must(os.RemoveAll(d.path(name)))
}

func (d *disk) link(name, target string) {
	d.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	if err := os.Symlink(filepath.FromSlash(target), d.path(name)); err != nil || !isLink(d.path(name)) {
		d.Skipf("cannot make links: %v", err)
	}
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// watch subscribes and sets the baseline.
func (d *disk) watch() {
	d.Helper()
	d.sub = d.hub.Subscribe(d.root)
	d.Cleanup(d.sub.Close)
	d.want()
}

// sync returns the changes, each as "created a/b".
func (d *disk) sync() (lines []string) {
	d.Helper()
	changes, err := d.sub.Sync(d.Context())
	d.must(err)
	for _, change := range changes {
		name, err := filepath.Rel(d.root, change.Path)
		d.must(err)
		lines = append(lines, change.Op.String()+" "+filepath.ToSlash(name))
	}
	return lines
}

func (d *disk) want(want ...string) {
	d.Helper()
	if got := d.sync(); !slices.Equal(got, want) {
		d.Fatalf("changes = %q, want %q", got, want)
	}
}
