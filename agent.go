package toolkeeper

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/launch"
	"github.com/toolkeeper-dev/toolkeeper/internal/site"
)

// MainAgent lets the host's own executable be the agent that is sent to other
// machines. Call it first in main: if the one argument is "agent", it serves and
// exits, and otherwise it returns at once.
//
// A host that does not call it names a toolkeeper binary in scope.agentBinaries.
// The local scope needs neither.
func MainAgent() {
	if !slices.Equal(os.Args[1:], []string{"agent"}) {
		launch.SelfIsAgent.Store(true)
		return
	}
	if err := site.ServeAgent(context.Background(), os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
