package proc

import "os"

func ownExecutable() (string, error) { return os.Executable() }

// usage is unknown: macOS gives it through libproc, which needs cgo.
func (*tree) usage() (Usage, bool) { return Usage{}, false }
