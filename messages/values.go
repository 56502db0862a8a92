package messages

import "slices"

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

// Severities lists them from the most severe.
var Severities = [...]string{SeverityError, SeverityWarning, SeverityInformation, SeverityHint}

// Rank returns the index of the diagnostic's severity in Severities. An unknown
// one counts as an error, so that it is never lost.
func (d *Diagnostic) Rank() int { return max(0, slices.Index(Severities[:], d.GetSeverity())) }

// Values of FileEdit.Change.
const (
	ChangeModified = "modified"
	ChangeCreated  = "created"
	ChangeDeleted  = "deleted"
	ChangeMoved    = "moved"
)

// Directions are the values of NavigateRequest.To.
var Directions = []string{"definition", "type_definition", "implementation", "references", "callers", "callees", "supertypes", "subtypes"}
