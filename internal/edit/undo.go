package edit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
)

// undo takes the commit back to phaseTidy. It goes by what is on disk, so it
// serves a failure and a crash alike, and may itself be cut short.
func (t *transaction) undo() error {
	if t.phase == phaseTidy {
		return nil
	}
	leavers := t.leavers()
	if t.phase == phasePlace {
		for _, e := range slices.Backward(t.entries) {
			if err := t.unplace(e); err != nil {
				return err
			}
		}
		if len(leavers) > 0 {
			if err := t.enter(phaseClear); err != nil {
				return err
			}
		}
	}
	for _, e := range leavers {
		if err := t.restore(e); err != nil {
			return err
		}
	}
	return t.enter(phaseTidy)
}

// unplace reverses place.
func (t *transaction) unplace(e *entry) error {
	if e.GetNewPath() == "" {
		return nil
	}
	if waiting, err := exists(e.GetStagedPath()); waiting || err != nil {
		return err
	}
	if inPlace(e) {
		if saved, err := exists(e.GetSavedPath()); !saved || err != nil {
			return err
		}
	}
	return t.step("unplace", func() error {
		ours, err := matches(e.GetNewPath(), e.GetKind(), e.GetNewFingerprint())
		switch {
		case err != nil:
			return err
		case ours && inPlace(e):
			return os.Rename(e.GetSavedPath(), e.GetOldPath())
		case ours:
			return os.Rename(e.GetNewPath(), e.GetStagedPath())
		case inPlace(e):
			return t.keepOriginal(e)
		default:
			t.Logger.Warn().Str("path", e.GetNewPath()).Str("moved_from", e.GetOldPath()).Msg(leftAlone)
			return nil
		}
	})
}

const leftAlone = "undoing an edit, left a path that has changed since"

// restore reverses clear.
func (t *transaction) restore(e *entry) error {
	if saved, err := exists(e.GetSavedPath()); !saved || err != nil {
		return err
	}
	return t.step("restore", func() error {
		err := os.MkdirAll(filepath.Dir(e.GetOldPath()), 0o777) // its own may have stayed where it moved to
		if err == nil {
			err = RenameToVacant(e.GetSavedPath(), e.GetOldPath())
		}
		if errors.Is(err, fs.ErrExist) || hostfs.Missing(err) {
			return t.keepOriginal(e)
		}
		return err
	})
}

// keepOriginal copies out of tidy's way a saved file whose path is taken.
func (t *transaction) keepOriginal(e *entry) error {
	var kept string
	if e.GetKind() != kindFolder {
		folder, err := os.MkdirTemp(t.Dir, "original-")
		if err != nil {
			return err
		}
		kept = filepath.Join(folder, filepath.Base(e.GetOldPath()))
		if e.GetKind() == kindLink {
			err = copyLink(e.GetSavedPath(), kept)
		} else {
			err = copyFile(e.GetSavedPath(), kept)
		}
		if err == nil {
			err = syncFolder(folder)
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(folder))
		}
	}
	t.Logger.Warn().Str("path", e.GetOldPath()).Str("original", kept).Msg(leftAlone)
	return nil
}

// tidy removes the hidden files, and then the record that names them.
func (t *transaction) tidy() error {
	var litter []string
	for _, e := range t.entries {
		litter = append(litter, hiddenPaths(e)...)
	}
	for _, path := range append(litter, t.recordPath()) {
		if err := t.step("tidy", func() error { return os.Remove(path) }); err != nil {
			// Removing nothing can fail too, as on a read-only disk.
			if _, statErr := os.Lstat(path); !hostfs.Missing(statErr) {
				return err
			}
		}
	}
	return nil
}
