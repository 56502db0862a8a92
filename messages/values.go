package messages

// Values of FileDiagnostics.Status.
const (
	StatusConfirmed   = "confirmed"
	StatusUnconfirmed = "unconfirmed"
	StatusNotChecked  = "not_checked"
)

// Values of Diagnostic.Severity.
const (
	SeverityError       = "error"
	SeverityWarning     = "warning"
	SeverityInformation = "information"
	SeverityHint        = "hint"
)

// Values of FileEdit.Change.
const (
	ChangeModified = "modified"
	ChangeCreated  = "created"
	ChangeDeleted  = "deleted"
	ChangeMoved    = "moved"
)
