package mirror

import (
	"context"
	"slices"

	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/internal/watch"
)

// Visit is one call's use of the mirror. The documents that it opens stay open
// until it ends, and it learns which files change while it lasts.
type Visit struct {
	*Mirror
	// Epoch differs between two visits if any file changed between them.
	Epoch int

	held     []*entry
	changed  map[string]struct{}
	previews []string
}

// Visit passes the barrier.
func (m *Mirror) Visit(ctx context.Context) (*Visit, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.barrier(ctx); err != nil {
		return nil, err
	}
	v := &Visit{Mirror: m, Epoch: m.epoch, changed: map[string]struct{}{}}
	m.visits[v] = struct{}{}
	return v, nil
}

// End lets go of the visit's documents, and puts back any that it previewed.
func (v *Visit) End(ctx context.Context) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.visits, v)
	for _, path := range v.previews {
		_, _ = v.load(context.WithoutCancel(ctx), path) // one that is not on disk is closed
		v.onChanges([]Change{v.previewed(path)})
	}
	for _, e := range v.held {
		e.visitors--
	}
	v.trim(maxOpenDocuments)
}

// Open returns a file as the server now has it. The file is read even if no
// change was reported, so the file that a call names is right on any file system.
func (v *Visit) Open(ctx context.Context, path string) (*Document, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, changedBefore := v.changed[path]
	epoch := v.epoch
	if e := v.documents[path]; e != nil && slices.Contains(v.previews, path) {
		return e.Document, nil
	}
	e, err := v.load(context.WithoutCancel(ctx), path)
	if err != nil {
		return nil, err
	}
	if v.epoch != epoch {
		v.Epoch = v.epoch
	}
	if !changedBefore {
		delete(v.changed, path)
	}
	e.visitors++
	v.held = append(v.held, e)
	return e.Document, nil
}

// CloseIdle closes every document that no call is using.
func (v *Visit) CloseIdle() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.trim(0)
}

// Peek is Open for a server that reads the file itself. It opens only one with a
// byte order mark, whose columns we could not be sure of.
func (v *Visit) Peek(ctx context.Context, path string) (*Document, error) {
	if v.IsOpen(path) {
		return v.Open(ctx, path)
	}
	text, err := v.Read(ctx, path)
	if err != nil || text.BOM {
		return v.Open(ctx, path)
	}
	return &Document{Text: text, Path: path, URI: uri.File(path)}, nil
}

// Outdated reports whether another file has changed since a document was opened.
func (v *Visit) Outdated(d *Document) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	e := v.documents[d.Path]
	return e == nil || e.outdated
}

// Reopen closes and opens a document if it is outdated, or if forced: for
// servers that notice a change elsewhere in no other way. It returns the
// document's latest version.
func (v *Visit) Reopen(d *Document, force bool) *Document {
	v.mu.Lock()
	defer v.mu.Unlock()
	e := v.documents[d.Path]
	if e == nil {
		return d
	}
	if e.outdated || force {
		v.sendClose(e)
		v.sendOpen(e, e.Path, e.Text)
	}
	return e.Document
}

// Preview shows the server a text that is not on disk, until the visit ends.
// No other visit may be running.
func (v *Visit) Preview(path, text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, changedBefore := v.changed[path]
	v.show(path, newText(textfile.File{Text: text}, v.Dialect()))
	if !changedBefore {
		delete(v.changed, path)
	}
	v.previews = append(v.previews, path)
	v.onChanges([]Change{v.previewed(path)})
}

// previewed describes a preview or its end as a change. To show a file that is
// not on disk is like creating it.
func (v *Visit) previewed(path string) Change {
	change := Change{Change: watch.Change{Path: path, Op: watch.Changed}, Sent: true}
	if !env.Exists(context.Background(), v.options.Env, path) {
		change.Op = watch.Created
	}
	return change
}

// Changed passes the barrier again, and returns one of these files that has
// changed since the visit began, or "".
func (v *Visit) Changed(ctx context.Context, files []string) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.barrier(ctx); err != nil {
		return "", err
	}
	i := slices.IndexFunc(files, func(path string) bool {
		_, changed := v.changed[path]
		return changed
	})
	if i < 0 {
		return "", nil
	}
	return files[i], nil
}
