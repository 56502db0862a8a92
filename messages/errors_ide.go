package messages

// Codes for IDEs.
const (
	IDEUnavailable Code = "IDE_UNAVAILABLE"
	IDEUnsupported Code = "IDE_UNSUPPORTED"
	IDETimeout     Code = "IDE_TIMEOUT"
	IDEError       Code = "IDE_ERROR"
)
