//go:build !linux

package edit

// renameToVacant renames from to to, or returns fs.ErrExist if that is taken.
func renameToVacant(from, to string) error { return lookThenRename(from, to) }
