package pluginhost

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/internal/apphost"
)

// The oldest go first, since no page can be relied on to say that a View has gone.
const (
	maxContextsOfSession = 8
	maxContexts          = 64
)

// viewContexts is what Views have told the model. Its zero value works.
type viewContexts struct {
	mu  sync.Mutex
	all []viewContext
}

type viewContext struct {
	apphost.View
	text string
}

func (c *viewContexts) set(view apphost.View, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = slices.DeleteFunc(c.all, func(other viewContext) bool { return other.View == view })
	if text != "" {
		c.all = append(c.all, viewContext{view, text})
	}
	ofSession := 0
	for i, other := range slices.Backward(c.all) {
		if other.Session == view.Session {
			if ofSession++; ofSession > maxContextsOfSession {
				c.all = slices.Delete(c.all, i, i+1)
				break
			}
		}
	}
	c.all = c.all[max(0, len(c.all)-maxContexts):]
}

// texts has each session's contexts, under headings that say where they are from.
func (c *viewContexts) texts() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	texts := map[string]string{}
	for _, one := range c.all {
		texts[one.Session] = strings.TrimSpace(fmt.Sprintf("%s\n\nMCP App context from %q:\n%s", texts[one.Session], one.PublicName, one.text))
	}
	return texts
}
