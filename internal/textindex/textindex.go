// Package textindex finds the files that contain a text, and reads only those
// that may. It remembers which files a folder has, and a sketch of each.
//
// It looks for no changes itself: its owner reports every one. Ignore rules from
// outside the watched files are read again when a file is created or deleted.
package textindex

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/internal/crew"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
)

// Files is the part of an [env.Environment] that an Index reads.
type Files interface {
	Find(ctx context.Context, query env.Query) ([]string, error)
	ReadFile(ctx context.Context, path string, limit int64) ([]byte, error)
}

// Index is safe for concurrent use.
type Index struct {
	files Files

	mu sync.Mutex
	// reports counts the calls of Changed. What was read across one is not kept.
	reports  int
	listings map[listing][]string
	sketches map[string]sketch
}

type listing struct{ folder, extensions string }

// New returns an empty index. It is filled by the searches.
func New(files Files) *Index {
	return &Index{files: files, listings: map[listing][]string{}, sketches: map[string]sketch{}}
}

// Changed forgets what no longer holds.
func (x *Index) Changed(changes []watch.Change) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.reports++
	for _, change := range changes {
		// Only an edit of a file that has been listed leaves the lists as they are.
		if _, listed := x.sketches[change.Path]; !listed || change.Op != watch.Changed || filepath.Base(change.Path) == ".gitignore" {
			clear(x.listings)
			delete(x.sketches, change.Path)
		} else {
			x.sketches[change.Path] = nil
			// A list may have been made while the file was away for a moment, as some editors save.
			maps.DeleteFunc(x.listings, func(l listing, files []string) bool {
				_, has := slices.BinarySearch(files, change.Path)
				return !has && l.mayHold(change.Path)
			})
		}
	}
}

func (l listing) mayHold(path string) bool {
	return paths.Within(l.folder, path) && (l.extensions == "" || strings.Contains(l.extensions, strings.ToLower(filepath.Ext(path))))
}

// Find is that of an [env.Environment], for a query with a text and no limit.
func (x *Index) Find(ctx context.Context, query env.Query) ([]string, error) {
	key := listing{query.Folder, strings.Join(query.Extensions, "")}
	x.mu.Lock()
	reports := x.reports
	all, listed := x.listings[key]
	x.mu.Unlock()
	if !listed {
		var err error
		if all, err = x.files.Find(ctx, env.Query{Folder: query.Folder, Extensions: query.Extensions}); err != nil {
			return nil, err
		}
		x.keep(reports, func() { x.listings[key] = all })
	}

	files, sketched := x.possible(all, query.Text)
	var readers crew.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range files {
		if query.Roughly && sketched[i] {
			continue
		}
		readers.Go(func() error {
			raw, err := x.files.ReadFile(ctx, path, env.MaxSearchBytes) // what cannot be read matches nothing
			content := string(raw)
			if err == nil && !sketched[i] {
				s := sketchOf(content)
				x.keep(reports, func() { x.sketches[path] = s })
			}
			if !query.Matches(content) {
				files[i] = ""
			}
			return nil
		})
	}
	if err := errors.Join(readers.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" }), nil
}

// possible leaves out the files whose sketch rules the text out, and says which of the rest have one.
func (x *Index) possible(all []string, text string) (files []string, sketched []bool) {
	wanted := slices.Collect(trigrams(text))
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, path := range all {
		if s := x.sketches[path]; s == nil || s.hasAll(wanted) {
			files, sketched = append(files, path), append(sketched, s != nil)
		}
	}
	return files, sketched
}

func (x *Index) keep(reports int, store func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.reports == reports {
		store()
	}
}
