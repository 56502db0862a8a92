package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const maxArgumentBytes = 16 << 20

type callCommand struct {
	Tool      string       `arg:"" help:"The tool, such as lsp_diagnostics."`
	Arguments string       `arg:"" optional:"" name:"json" help:"Its arguments as a JSON object, or - to read them from stdin."`
	JSON      bool         `help:"Print the structured result instead of the text."`
	Session   sessionFlags `embed:""`
}

func (*callCommand) Help() string {
	return "Exits with 1 if the tool fails. For example:\n\n" + `    toolkeeper call lsp_symbols '{"query": "Server"}'`
}

func (c *callCommand) Run(ctx context.Context, a *app) error {
	arguments, err := c.arguments(ctx, a.stdin)
	if err != nil {
		return err
	}
	// A crash that the tree recovers from is a warning, and no concern of one call.
	session, shutdown, err := a.start(c.Session, true)
	if err != nil {
		return err
	}
	defer shutdown()

	calling, done := a.stderr.showProgress(tools.WithStyle(ctx, a.stdout.style(c.Session.workspace())), c.Tool)
	result, err := session.Call(calling, c.Tool, arguments)
	done()
	switch {
	// A result is printed even after an interrupt, since files may have changed.
	case err == nil && c.JSON:
		return a.stdout.printJSON(result.Structured)
	case err == nil:
		return a.stdout.printStyled(result.Text)
	}
	a.stderr.complain("", messages.AsError(err))
	if c.JSON {
		if err := a.stdout.printJSON(tools.ErrorJSON(err)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitFailed
}

func (c *callCommand) arguments(ctx context.Context, stdin io.Reader) ([]byte, error) {
	if c.Arguments != "-" {
		return []byte(c.Arguments), nil
	}
	var data []byte
	read := make(chan error, 1)
	go func() { // a read of stdin cannot be cancelled
		var err error
		data, err = io.ReadAll(io.LimitReader(stdin, maxArgumentBytes+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return nil, exitInterrupted
	case err := <-read:
		if err != nil {
			return nil, fmt.Errorf("cannot read the arguments from stdin: %w", err)
		}
	}
	if len(data) > maxArgumentBytes {
		return nil, fmt.Errorf("stdin holds more than %d MiB; give one JSON object of arguments", maxArgumentBytes>>20)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}
