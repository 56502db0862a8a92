package crew

import (
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestAPanicBecomesTheGroupsError(t *testing.T) {
	var g Group
	g.Go(func() error { return nil })
	g.Go(func() error { panic("oops") })
	if err := g.Wait(); messages.CodeOf(err) != messages.Internal {
		t.Errorf("got %v", err)
	}
}
