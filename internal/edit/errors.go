package edit

import "github.com/toolkeeper-dev/toolkeeper/messages"

func errConflict(name, event string) error {
	return messages.LSPWriteConflict.Errorf("%s %s after the edit was computed, so nothing was written; ask again", name, event)
}

func errReadOnly(name string) error {
	return messages.FSIOError.Errorf("%s is read-only, so nothing was written; make it writable and ask again", name)
}

func errExists(name string) error {
	return messages.LSPWriteConflict.Errorf("%s already exists; move it away, or choose another name", name)
}

func errMissing(name string) error {
	return messages.FSNotFound.Errorf("%s does not exist; check the path and ask again", name)
}

func errBadEdits(name, fault string) error {
	return messages.LSPServerError.Errorf(
		"the server's edits to %s %s, so nothing was written; ask again, or make the change by hand", name, fault)
}
