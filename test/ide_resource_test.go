//go:build linux

package test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
)

func TestTheIDEContextIsAResourceToSubscribeTo(t *testing.T) {
	const uri = "ide://context"
	p, lockDir := newProject(t, nil), t.TempDir()
	ide := p.openIDE(fakeide.VSCode, lockDir)
	var updates atomic.Int64
	a := p.connectWith(&mcp.ClientOptions{ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { updates.Add(1) }}, ideConfig(lockDir))
	if listed := must(a.ListResources(t.Context(), nil)).Resources; len(listed) != 1 || listed[0].URI != uri || ide.Connections() > 0 {
		t.Fatalf("listed %v, with %d connections to the IDE", listed, ide.Connections())
	}
	read := func() string {
		return must(a.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})).Contents[0].Text
	}

	p.check(a.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}))
	// In the latest protocol, Subscribe returns before the subscription is in place.
	text := ""
	eventually(t, "word of a selection", func() bool {
		text += "x"
		ide.Select(p.path("a.go"), 0, 0, 0, len(text), text)
		return updates.Load() > 0
	})
	ide.Mention(p.path("a.go"))
	for range 2 {
		p.wantParts(read(), []string{"@-mentioned", "a.go:\n" + text + "\n"})
	}
	ide.Close()
	eventually(t, "the end of the context", func() bool { return strings.HasPrefix(read(), "no IDE context") })
	p.check(a.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: uri}))
}
