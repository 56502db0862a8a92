package messages

// Values of IdeDiffResult.Outcome.
const (
	DiffAccepted  = "accepted"
	DiffAmended   = "amended"
	DiffRejected  = "rejected"
	DiffUnchanged = "unchanged"
)
