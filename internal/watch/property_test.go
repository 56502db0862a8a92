package watch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// snapshot is the oracle: it reads every file under dir that should be watched.
// holders are the real paths of the folders that it came through.
func snapshot(files map[string]string, dir string, holders []string) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || len(holders) > 0 && isLink(dir) && slices.ContainsFunc(holders, func(holder string) bool {
		return strings.HasPrefix(holder+string(filepath.Separator), resolved+string(filepath.Separator))
	}) {
		return
	}
	if _, err := os.Lstat(filepath.Join(dir, cacheTag)); err == nil && len(holders) > 0 {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if content, err := os.ReadFile(path); err == nil {
			files[path] = string(content)
		} else {
			snapshot(files, path, append(slices.Clip(holders), resolved))
		}
	}
}

// scramble returns random operations on base/root and base/outside. Many fail,
// which is as good a case as any.
func scramble(base string) map[string]func(*rapid.T) {
	path := rapid.Custom(func(t *rapid.T) string {
		top := rapid.SampledFrom([]string{"root", "root", "root", "outside"}).Draw(t, "top")
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3).Draw(t, "names")
		return filepath.Join(base, top, filepath.Join(names...))
	})
	writes := 0
	write := func(path string) {
		writes++
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		_ = os.WriteFile(path, fmt.Appendf(nil, "%06d", writes), 0o644)
	}
	existing := func(t *rapid.T) string {
		var all []string
		_ = filepath.WalkDir(base, func(path string, _ os.DirEntry, _ error) error {
			all = append(all, path)
			return nil
		})
		if len(all) == 1 {
			return path.Draw(t, "path")
		}
		// Deep ones are drawn most often, the root seldom.
		slices.SortStableFunc(all, func(a, b string) int { return len(b) - len(a) })
		return rapid.SampledFrom(all[:len(all)-1]).Draw(t, "existing")
	}
	return map[string]func(*rapid.T){
		"write":   func(t *rapid.T) { write(path.Draw(t, "path")) },
		"fill":    func(t *rapid.T) { write(filepath.Join(path.Draw(t, "path"), "c")) },
		"rewrite": func(t *rapid.T) { write(existing(t)) },
		"tag":     func(t *rapid.T) { write(filepath.Join(existing(t), cacheTag)) },
		"remove":  func(t *rapid.T) { _ = os.RemoveAll(existing(t)) },
		"move":    func(t *rapid.T) { _ = os.Rename(existing(t), path.Draw(t, "to")) },
		"link":    func(t *rapid.T) { _ = os.Symlink(existing(t), path.Draw(t, "at")) },
		"dangle":  func(t *rapid.T) { _ = os.Symlink(path.Draw(t, "target"), path.Draw(t, "at")) },
		"swap": func(t *rapid.T) {
			a, b, spare := existing(t), existing(t), filepath.Join(base, "spare")
			_, _, _ = os.Rename(a, spare), os.Rename(b, a), os.Rename(spare, b)
			_ = os.RemoveAll(spare)
		},
	}
}

func TestSyncAgreesWithSnapshots(t *testing.T) {
	ways := maps.Clone(exactWays)
	ways["lost events"] = withLostEvents
	for name, tune := range ways {
		t.Run(name, func(t *testing.T) {
			parent := t.TempDir()
			rapid.Check(t, func(t *rapid.T) {
				base := filepath.Join(parent, "base")
				defer os.RemoveAll(base)
				root, operations := filepath.Join(base, "root"), scramble(base)
				operations["write"](t)
				sub := (&Hub{tune: tune}).Subscribe(root)
				defer sub.Close()
				var before map[string]string
				operations["sync"] = func(t *rapid.T) {
					changes, err := sub.Sync(t.Context())
					if err != nil {
						t.Fatal(err)
					}
					after := map[string]string{}
					if snapshot(after, root, nil); before != nil {
						compare(t, changes, before, after)
					}
					before = after
				}
				operations["sync again"] = operations["sync"]
				operations["sync"](t)
				t.Repeat(operations)
				operations["sync"](t)
			})
		})
	}
}

func compare(t *rapid.T, changes []Change, before, after map[string]string) {
	got := changeSet{}
	for _, change := range changes {
		got[change.Path] = change.Op
	}
	for _, paths := range [][]string{slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(got))} {
		for _, path := range paths {
			var want Op
			switch old, now := before[path], after[path]; {
			case old == "" && now != "":
				want = Created
			case old != "" && now == "":
				want = Deleted
			case old != now, old != "" && got[path] == Changed:
				want = Changed
			}
			if got[path] != want {
				t.Fatalf("%s was %v, but is reported %v", path, want, got[path])
			}
		}
	}
}
