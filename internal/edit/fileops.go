package edit

import (
	"context"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxPaths bounds the work of moving or deleting folders.
const maxPaths = 20_000

// Create makes an empty file, and the folders above it. As in LSP, overwrite
// wins over ignoreIfExists.
func (d *Draft) Create(ctx context.Context, path string, overwrite, ignoreIfExists bool) error {
	s, err := d.follow(ctx, path)
	if err != nil {
		return err
	}
	if s.is != nil {
		switch {
		case !overwrite && ignoreIfExists:
			return nil
		case !overwrite || s.is.kind == kindFolder:
			return errExists(d.name(path))
		}
		if err := d.displace(ctx, s, path); err != nil {
			return err
		}
	}
	if err := d.makeParents(s); err != nil {
		return err
	}
	s.is = &node{kind: kindFile, doc: &document{}, rewritten: true, asked: []string{path}}
	return nil
}

// Rename moves a file, link or folder, and makes the folders above its new
// place. Overwrite wins over ignoreIfExists, but never over a folder's contents.
func (d *Draft) Rename(ctx context.Context, from, to string, overwrite, ignoreIfExists bool) error {
	source, err := d.locate(ctx, from)
	if err != nil {
		return err
	}
	target, err := d.locate(ctx, to)
	switch {
	case err != nil:
		return err
	case source.is == nil:
		return errMissing(d.name(from))
	case source == target, target.is != nil && !overwrite && ignoreIfExists:
		return nil
	case paths.Within(source.path, target.path):
		return messages.InvalidArgument.Errorf("%s cannot move into itself, to %s; choose a path outside it", d.name(from), d.name(to))
	case target.is != nil && !overwrite:
		return errExists(d.name(to))
	case source.is.isA(kindLink) && source.is.target == target.path && target.is != nil:
		return messages.InvalidArgument.Errorf("%s is a link to %s, and would destroy it; choose another name", d.name(from), d.name(to))
	case target.is != nil:
		if err := d.displace(ctx, target, to); err != nil {
			return err
		}
	}
	if err := d.makeParents(target); err != nil {
		return err
	}
	clear(d.batches) // a new name is not a second name
	return d.move(ctx, source, target, from, to)
}

// Delete removes a file, link or folder.
func (d *Draft) Delete(ctx context.Context, path string, recursive, ignoreIfMissing bool) error {
	s, err := d.locate(ctx, path)
	switch {
	case err != nil:
		return err
	case s.is == nil && ignoreIfMissing:
		return nil
	case s.is == nil:
		return errMissing(d.name(path))
	default:
		return d.remove(ctx, s, path, recursive)
	}
}

// displace empties s for something that overwrites it.
func (d *Draft) displace(ctx context.Context, s *slot, asked string) error {
	if s.is.readOnly() {
		return errReadOnly(d.name(asked))
	}
	return d.remove(ctx, s, asked, false)
}

func (d *Draft) remove(ctx context.Context, s *slot, asked string, recursive bool) error {
	contents, err := d.contents(ctx, s)
	if err != nil {
		return err
	}
	if len(contents) > 0 && !recursive {
		return messages.LSPWriteConflict.Errorf("the folder %s is not empty; move or delete what is in it first", d.name(asked))
	}
	for _, c := range contents {
		if err := d.remove(ctx, c, filepath.Join(asked, filepath.Base(c.path)), true); err != nil {
			return err
		}
	}
	n := s.is
	content, err := d.identify(ctx, n)
	if err != nil {
		return err
	}
	if _, err := textfile.Decode(asked, content); err == nil {
		n.original = content
	}
	n.askedAs(asked)
	s.is = nil
	return nil
}

func (d *Draft) move(ctx context.Context, source, target *slot, from, to string) error {
	contents, err := d.contents(ctx, source)
	if err != nil {
		return err
	}
	n := source.is
	if _, err := d.identify(ctx, n); err != nil {
		return err
	}
	n.askedAs(from)
	n.askedAs(to)
	source.is, target.is = nil, n
	for _, c := range contents {
		name := filepath.Base(c.path)
		place, err := d.child(ctx, target, name)
		if err != nil {
			return err
		}
		if err := d.move(ctx, c, place, filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

// identify makes sure that a file from disk has a fingerprint, and returns its
// original content unless it is too large to read.
func (d *Draft) identify(ctx context.Context, n *node) ([]byte, error) {
	switch {
	case n.kind != kindFile || n.doc != nil:
		return n.original, nil
	case n.info.Size() > d.maxBytes:
		n.fingerprint = &messages.Fingerprint{Size: n.info.Size(), ModifiedUnixNano: n.info.ModTime().UnixNano()}
		return nil, nil
	default:
		return d.read(ctx, n)
	}
}
