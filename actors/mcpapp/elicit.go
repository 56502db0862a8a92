package mcpapp

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// callers are the tool calls in flight.
type callers struct {
	mu  sync.Mutex
	all []*caller
}

type caller struct {
	ctx     context.Context
	session string
}

func (c *callers) add(ctx context.Context, session string) (remove func()) {
	added := &caller{ctx, session}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = append(c.all, added)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.all = slices.DeleteFunc(c.all, func(other *caller) bool { return other == added })
	}
}

// only returns the latest call if all are one session's. A server's question
// does not say which call it belongs to, and must not reach another's user.
func (c *callers) only() (context.Context, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.all) == 0 || slices.ContainsFunc(c.all, func(other *caller) bool { return other.session != c.all[0].session }) {
		return nil, false
	}
	return c.all[len(c.all)-1].ctx, true
}

// elicit passes a server's question to the caller. Where nobody can be asked, the question was dismissed.
func (s *server) elicit(asking context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	dismissed := &mcp.ElicitResult{Action: "cancel"}
	ctx, known := s.callers.only()
	params, err := json.Marshal(request.Params)
	if !known || err != nil {
		return dismissed, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(asking, cancel)()
	reply, err := callback.Call[*messages.AppReply](ctx, &messages.AppQuestion{Server: s.Name, Params: params})
	answer := &mcp.ElicitResult{}
	if err != nil || json.Unmarshal(reply.GetResult(), answer) != nil {
		return dismissed, nil
	}
	if answer.Action == "accept" && answer.Content == nil {
		answer.Content = map[string]any{} // the SDK fills in the defaults only then
	}
	return answer, nil
}
