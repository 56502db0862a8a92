// Package crew runs the parts of one call side by side. A panic in a part fails
// that call, and not the process.
package crew

import (
	"runtime/debug"

	"golang.org/x/sync/errgroup"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Group is an [errgroup.Group]. Its zero value is ready.
type Group struct{ errgroup.Group }

// Go runs a part.
func (g *Group) Go(part func() error) {
	g.Group.Go(func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = messages.Internal.Errorf("panic: %v; please report this\n%s", cause, debug.Stack())
			}
		}()
		return part()
	})
}
