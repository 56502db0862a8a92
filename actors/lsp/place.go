package lsp

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Place is where a caller's servers run.
type Place struct {
	Env env.Environment
	// Confinement names the rules that hold them there, or is "" if none do.
	// Sessions share a server only where it is the same.
	Confinement string
}

// Placer returns the place for a call, whose mode may differ from the last one's.
type Placer func(ctx context.Context, caller *messages.Caller) (Place, error)

func placeKey(workspace, confinement string) string {
	return fmt.Sprintf("%q [%s]", workspace, confinement)
}

// Vacate stops the servers of a place that one session has left, unless others use them too.
func (s *Service) Vacate(ctx context.Context, workspace, confinement string) error {
	return s.stopUnless(ctx, func(child *messages.ChildStatus) bool {
		return child.GetLeases() > 1 || !strings.Contains(child.GetKey(), placeKey(workspace, confinement))
	})
}
