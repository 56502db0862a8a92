// Package runonce runs a short program for what it prints. Unlike os/exec, it
// leaves nothing of the program behind, even if we are killed.
package runonce

import (
	"context"
	"io"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
)

const maxStdoutBytes = 4 << 20

// Printed is a program's output: the start of stdout, and the end of stderr.
type Printed struct {
	Stdout []byte
	Stderr string
}

// Output gives the program no input, and kills it when ctx ends.
func Output(ctx context.Context, spec proc.Spec) (Printed, error) {
	process, err := proc.Start(spec)
	if err != nil {
		return Printed{}, err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, process.Kill)()
	process.Stdin().Close()
	// A pipe that breaks shows in how the program ends.
	stdout, _ := io.ReadAll(io.LimitReader(process.Stdout(), maxStdoutBytes))
	_, _ = io.Copy(io.Discard, process.Stdout())
	<-process.Done()
	if err = process.Err(); err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return Printed{stdout, process.StderrTail()}, err
}
