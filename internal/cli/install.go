package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/install"
)

type installCommand struct {
	Servers []string `arg:"" name:"server" help:"Any of: ${servers}."`
}

func installable() string { return strings.Join(install.Names(), ", ") }

func (c *installCommand) Run(ctx context.Context, a *app) error {
	var outcome error
	for _, name := range c.Servers {
		installing, done := a.stderr.showProgress(ctx, "installing "+name)
		path, err := install.Server(installing, name, "", a.stderr)
		done()
		switch {
		case ctx.Err() != nil:
			return exitInterrupted
		case err != nil:
			a.stderr.complain(name, err)
			outcome = exitFailed
		default:
			if _, err := fmt.Fprintf(a.stdout, "%s: %s\n", name, path); err != nil {
				return err
			}
		}
	}
	return outcome
}
