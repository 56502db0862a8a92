// Package mirror keeps a language server's view of the files equal to the disk.
// It is the disk barrier: when Visit returns, every change that was on disk
// when it was called has been sent to the server, ahead of any later request.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
)

// ErrStale means that the server cannot be brought up to date, and must be restarted.
var ErrStale = errors.New("the server's view is out of date")

// maxOpenedChanges bounds the files opened in one barrier for Rules.OpenChanged.
const maxOpenedChanges = 32

// Rules is how one server has to be told of changes.
type Rules struct {
	// Related are patterns for the names of files that affect answers, besides
	// source files and those that the server asks to have watched.
	Related []string
	// RestartOn are patterns for paths that the server reads once, or reloads
	// with no signal that it is done.
	RestartOn []string
	// OpenChanged opens a changed source file, for a server that ignores watch
	// events or reads the file at some later time.
	OpenChanged bool
	// EditsOnly restarts the server for any change that cannot be sent as a
	// document's text, such as a file that is created or deleted.
	EditsOnly bool
	// Reopens sends an edit as a close and an open, for a server that takes a
	// didChange late or wrongly.
	Reopens bool
	// Saves says when didSave follows a change.
	Saves Saves
	// WantDiagnostics asks clangd to build each version at once.
	WantDiagnostics bool
	// Breaks is what the server takes for the end of a line.
	Breaks position.Breaks
}

// Restarts reports whether a change to path is one of RestartOn. npm's packages
// come with settings of their own, which concern no server.
func (r Rules) Restarts(path string) bool {
	path = filepath.ToSlash(path)
	return !strings.Contains(path, "/node_modules/") && matchesAny(r.RestartOn, path)
}

// Relates reports whether path is one of Related.
func (r Rules) Relates(path string) bool { return matchesAny(r.Related, filepath.Base(path)) }

// Saves is a choice of Rules.
type Saves int

// Everything that we send is already on disk, so a save tells a server nothing
// new, but some do work only then.
const (
	SaveNever Saves = iota
	SaveIfAsked
	SaveWithText
)

// Change is a change to a file that matters to the server.
type Change struct {
	watch.Change
	// Sent is true when the server has the new text from us.
	Sent bool
}

// Unsent reports whether the server has to learn of the change from the disk,
// because it is more than an edit of a document.
func (c Change) Unsent() bool { return c.Op != watch.Changed || !c.Sent }

// Options describes one server's mirror.
type Options struct {
	Client *lspclient.Client
	Env    env.Environment
	// Root is the project's; Watched is the folder, at or above it, to follow.
	Root, Watched string
	// Workspace is what paths in errors are relative to.
	Workspace string
	// Languages maps source file extensions to language ids.
	Languages        map[string]string
	FallbackLanguage string
	MaxDocumentBytes int64
}

// Mirror is safe for concurrent use.
type Mirror struct {
	options Options
	rules   Rules
	// onChanges is told what each barrier found, before any request follows.
	onChanges func([]Change)

	// mu is held while the server is being told of changes, which only waits
	// for the disk, and never while a request is waiting for the server.
	mu        sync.Mutex
	watches   map[string]env.Watch
	documents map[string]*entry
	visits    map[*Visit]struct{}
	// reshaped holds the folders in which a file that is not source has been
	// created or deleted.
	reshaped map[string]struct{}
	version  int32
	clock    int
	epoch    int
	stale    error
}

// New starts watching. The first scan overlaps the server's own start.
func New(options Options) *Mirror {
	return &Mirror{
		options:   options,
		watches:   map[string]env.Watch{options.Watched: options.Env.Watch(options.Watched)},
		documents: map[string]*entry{},
		visits:    map[*Visit]struct{}{},
		reshaped:  map[string]struct{}{},
	}
}

// Begin takes the baseline: it must return before the server reads any file.
func (m *Mirror) Begin(ctx context.Context, rules Rules, onChanges func([]Change)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rules, m.onChanges = rules, onChanges
	_, err := m.watches[m.options.Watched].Sync(ctx)
	return err
}

// Follow also watches these folders, which hold dependencies kept elsewhere.
func (m *Mirror) Follow(ctx context.Context, folders []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, folder := range folders {
		if m.follows(folder) || paths.Within(folder, m.options.Watched) {
			continue
		}
		w := m.options.Env.Watch(folder)
		if _, err := w.Sync(ctx); err != nil {
			w.Close()
			return err
		}
		m.watches[folder] = w
	}
	return nil
}

func (m *Mirror) follows(path string) bool {
	for folder := range m.watches {
		if paths.Within(folder, path) {
			return true
		}
	}
	return false
}

// Close stops watching.
func (m *Mirror) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.watches {
		w.Close()
	}
	m.stale = fmt.Errorf("%w: it is stopping", ErrStale)
}

// Dialect returns how the server counts positions.
func (m *Mirror) Dialect() position.Dialect {
	return position.Dialect{Encoding: m.options.Client.Encoding(), Breaks: m.rules.Breaks}
}

// Reshaped reports whether a file that is not source has been created or deleted
// below dir since the server started.
func (m *Mirror) Reshaped(dir string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for folder := range m.reshaped {
		if paths.Within(dir, folder) {
			return true
		}
	}
	return false
}

// IsSource reports whether path has one of the server's extensions.
func (m *Mirror) IsSource(path string) bool {
	return m.options.Languages[strings.ToLower(filepath.Ext(path))] != ""
}

// barrier sends what has changed since the last one. A caller that gives up
// must not stop it halfway, since the watch reports each change only once.
func (m *Mirror) barrier(ctx context.Context) error {
	if m.stale != nil {
		return m.stale
	}
	ctx = context.WithoutCancel(ctx)
	var found []watch.Change
	for _, w := range m.watches {
		changes, err := w.Sync(ctx)
		if err != nil {
			m.stale = fmt.Errorf("%w: %w", ErrStale, err)
			return m.stale
		}
		found = append(found, changes...)
	}
	worktrees := map[string]bool{}
	found = slices.DeleteFunc(found, func(c watch.Change) bool { return m.inOtherWorktree(ctx, c.Path, worktrees) })
	if len(found) == 0 {
		return nil
	}
	m.epoch++
	for _, change := range found {
		if m.needsRestart(change.Path) {
			m.stale = fmt.Errorf("%w: %s changed", ErrStale, m.name(change.Path))
			return m.stale
		}
		if change.Op != watch.Changed && !m.IsSource(change.Path) && !paths.IsInstalled(change.Path) {
			m.reshaped[filepath.Dir(change.Path)] = struct{}{}
		}
	}
	changes := m.deliver(ctx, slices.DeleteFunc(found, func(c watch.Change) bool { return !m.matters(c.Path) }))
	if i := slices.IndexFunc(changes, Change.Unsent); i >= 0 && m.rules.EditsOnly {
		m.stale = fmt.Errorf("%w: %s changed", ErrStale, m.name(changes[i].Path))
	}
	m.onChanges(changes)
	return m.stale
}

// inOtherWorktree reports whether path is in another copy of the repository,
// kept inside this one. Known holds what has been found out about folders.
func (m *Mirror) inOtherWorktree(ctx context.Context, path string, known map[string]bool) bool {
	for dir := range paths.Upward(filepath.Dir(path)) {
		if !paths.Within(m.options.Watched, dir) || paths.Within(dir, m.options.Root) {
			break
		}
		if _, asked := known[dir]; !asked {
			known[dir] = env.IsWorktree(ctx, m.options.Env, dir)
		}
		if known[dir] {
			return true
		}
	}
	return false
}

func (m *Mirror) needsRestart(path string) bool {
	// Another project's settings are not this server's concern.
	root := m.options.Root
	elsewhere := paths.Within(m.options.Watched, path) && !paths.Within(root, path) && !paths.Within(filepath.Dir(path), root)
	return !elsewhere && m.rules.Restarts(path)
}

func (m *Mirror) matters(path string) bool {
	return m.IsSource(path) || m.documents[path] != nil ||
		m.rules.Relates(path) || m.options.Client.Watches(path)
}

func (m *Mirror) deliver(ctx context.Context, found []watch.Change) []Change {
	var (
		changes []Change
		events  []protocol.FileEvent
	)
	opening := m.rules.OpenChanged && len(found) <= maxOpenedChanges
	for _, change := range found {
		path := change.Path
		m.noteChange(path)
		_, open := m.documents[path]
		sent := false
		if change.Op != watch.Deleted && (open || opening && m.IsSource(path) && !paths.IsInstalled(path)) {
			_, err := m.load(ctx, path)
			sent = err == nil
		} else {
			m.close(path)
		}
		changes = append(changes, Change{Change: change, Sent: sent})
		if changes[len(changes)-1].Unsent() {
			events = append(events, protocol.FileEvent{URI: uri.File(path), Type: eventTypes[change.Op]})
		}
	}
	m.announce(events...)
	return changes
}

// noteChange records that what was derived from path no longer holds.
func (m *Mirror) noteChange(path string) {
	for visit := range m.visits {
		visit.changed[path] = struct{}{}
	}
	for other, e := range m.documents {
		e.outdated = e.outdated || other != path
	}
}

var eventTypes = map[watch.Op]protocol.FileChangeType{
	watch.Created: protocol.FileChangeTypeCreated,
	watch.Changed: protocol.FileChangeTypeChanged,
	watch.Deleted: protocol.FileChangeTypeDeleted,
}

func (m *Mirror) announce(events ...protocol.FileEvent) {
	if len(events) > 0 {
		m.options.Client.Notify(protocol.MethodWorkspaceDidChangeWatchedFiles, &protocol.DidChangeWatchedFilesParams{Changes: events})
	}
}

func (m *Mirror) name(path string) string { return paths.Relative(m.options.Workspace, path) }

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}
