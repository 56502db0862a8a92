// Package launch starts our agent on another machine, through any command that
// gives a program there its stdin and stdout.
package launch

import "github.com/toolkeeper-dev/toolkeeper/internal/proc"

// Target is a way to run a program on a Linux machine.
type Target interface {
	// Command returns the process here that runs argv there, each word as it is.
	Command(argv ...string) (proc.Spec, error)
	// Explain returns the coded error for what the launcher itself printed when it
	// failed, or nil if it has nothing to add.
	Explain(stdout []byte, stderr string) error
}
