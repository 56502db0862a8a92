package pluginhost

import (
	"strconv"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/apphost"
)

func TestAViewsContextReplacesItsLastAndStaysInItsSession(t *testing.T) {
	var c viewContexts
	mine, theirs := apphost.View{Session: "s", Instance: "1", PublicName: "t"}, apphost.View{Session: "other", Instance: "1", PublicName: "t"}
	c.set(mine, "old")
	c.set(theirs, "theirs")
	c.set(mine, "new")
	if got := c.texts()["s"]; got != "MCP App context from \"t\":\nnew" {
		t.Errorf("got %q", got)
	}
	for i := range maxContexts {
		c.set(apphost.View{Session: "s", Instance: strconv.Itoa(2 + i)}, "later")
	}
	if got := c.texts(); strings.Count(got["s"], "later") != maxContextsOfSession || strings.Contains(got["s"], "new") || got["other"] == "" {
		t.Errorf("got %q", got)
	}
	c.set(theirs, "")
	if got, has := c.texts()["other"]; has {
		t.Errorf("a cleared context is %q", got)
	}
}
