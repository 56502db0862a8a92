package edit

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Draft is a file system as it would be after the operations so far. It only
// reads its Source. Paths are absolute. A Draft is not safe for concurrent
// use, and should be dropped after an error.
type Draft struct {
	src       Source
	workspace string
	maxBytes  int64

	slots    map[string]*slot
	listings map[*slot]map[string]fs.DirEntry
	batches  map[*node][]batch // since the last rename
}

// batch is a set of edits that was applied, and the names that it came under.
type batch struct {
	edits []protocol.TextEdit
	names []string
}

// NewDraft returns an empty Draft over src. Errors name files relative to
// workspace. A file of over maxBytes can be moved or deleted, but not edited.
func NewDraft(src Source, workspace string, maxBytes int64) *Draft {
	return &Draft{
		src: src, workspace: workspace, maxBytes: maxBytes,
		slots:    map[string]*slot{},
		listings: map[*slot]map[string]fs.DirEntry{},
		batches:  map[*node][]batch{},
	}
}

func (d *Draft) name(path string) string { return paths.Relative(d.workspace, path) }

// Edit applies one batch, whose ranges all refer to the file's text before it.
// A batch that already came under another of the file's names is skipped.
func (d *Draft) Edit(ctx context.Context, path string, edits []protocol.TextEdit, dialect position.Dialect) error {
	n, err := d.open(ctx, path)
	if err != nil || len(edits) == 0 {
		return err
	}
	n.askedAs(path)
	edits = sortEdits(edits)
	if repeated, err := d.noteBatch(n, filepath.Clean(path), edits); repeated || err != nil {
		return err
	}
	splices, err := toSplices(d.name(path), n.doc.Text, edits, dialect)
	if err != nil {
		return err
	}
	n.edits += len(splices)
	return d.rewrite(n, path, func(doc *document) { doc.apply(splices, dialect.Breaks) })
}

// noteBatch reports whether n has had these edits. A server takes each name
// for a file of its own, so the ranges of a batch hold only if its name has
// had every batch before it.
func (d *Draft) noteBatch(n *node, path string, edits []protocol.TextEdit) (repeated bool, err error) {
	batches := d.batches[n]
	missed := slices.IndexFunc(batches, func(b batch) bool { return !slices.Contains(b.names, path) })
	if missed < 0 {
		d.batches[n] = append(batches, batch{edits, []string{path}})
		return false, nil
	}
	b := &batches[missed]
	if !slices.Equal(b.edits, edits) {
		return false, errBadEdits(d.name(path), "differ from those to "+d.name(b.names[0])+", which is the same file")
	}
	b.names = append(b.names, path)
	return true, nil
}

// Restyle gives the whole file a style, in place of the one that it would keep.
func (d *Draft) Restyle(ctx context.Context, path string, style Style) error {
	if !slices.Contains([]string{"", lf, crlf, cr}, style.EOL) {
		return messages.InvalidArgument.Errorf("%q is not a line ending; give %q, %q or %q", style.EOL, lf, crlf, cr)
	}
	n, err := d.open(ctx, path)
	if err != nil {
		return err
	}
	n.askedAs(path)
	return d.rewrite(n, path, func(doc *document) { doc.restyle(style) })
}

// Text returns the file's text as it would be written, without a byte order
// mark. The next batch refers to this text.
func (d *Draft) Text(ctx context.Context, path string) (string, error) {
	n, err := d.open(ctx, path)
	if err != nil {
		return "", err
	}
	n.doc.Text = n.doc.finished()
	return n.doc.Text, nil
}

// open returns the file at path with its document loaded.
func (d *Draft) open(ctx context.Context, path string) (*node, error) {
	s, err := d.follow(ctx, path)
	if err != nil {
		return nil, err
	}
	n := s.is
	switch {
	case n == nil:
		return nil, errMissing(d.name(path))
	case n.kind != kindFile:
		return nil, messages.FSNotRegularFile.Errorf("%s is a folder; give the path of a file", d.name(path))
	case n.doc != nil:
		return n, nil
	}
	content, err := d.read(ctx, n)
	if err != nil {
		return nil, err
	}
	file, err := textfile.Decode(d.name(path), content)
	if err != nil {
		return nil, err
	}
	n.original, n.doc = content, newDocument(file)
	return n, nil
}

// rewrite changes n's document, unless the result is one that cannot be written.
func (d *Draft) rewrite(n *node, path string, change func(*document)) error {
	doc := *n.doc
	change(&doc)
	if doc.finished() != n.doc.finished() {
		if doc.InvalidLine > 0 {
			return messages.FSNotText.Errorf(
				"%s is not valid UTF-8 at line %d, and rewriting it would lose those bytes; save it as UTF-8",
				d.name(path), doc.InvalidLine)
		}
		if n.readOnly() {
			return errReadOnly(d.name(path))
		}
		n.rewritten = true
	}
	*n.doc = doc
	return nil
}
