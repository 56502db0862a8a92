//go:build !linux

package edit

// RenameToVacant renames from to to, or returns fs.ErrExist if that is taken.
func RenameToVacant(from, to string) error { return lookThenRename(from, to) }
