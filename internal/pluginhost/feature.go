package pluginhost

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// feature is what some rows add to the plugin, with a part of the shim to match.
type feature interface {
	// announce adds what the feature offers under a setup. If that changes while
	// the setup does not, the feature calls host.announce.
	announce(ctx context.Context, under *setup, a *messages.Announcement)
	// takes reports whether a request of the shim's is for handle.
	takes(request proto.Message) bool
	handle(ctx context.Context, request proto.Message) (proto.Message, error)
	close()
}

func (h *host) allFeatures() []feature {
	return slices.Concat(h.ideFeatures(), h.appFeatures(), h.wslFeatures(), h.doctorFeatures())
}

// announce tells the shim all that is offered now.
func (h *host) announce(ctx context.Context) error {
	h.announcing.Lock()
	defer h.announcing.Unlock()
	now := h.setup.Load()
	a := now.announcement()
	for _, f := range h.features {
		f.announce(ctx, now, a)
	}
	return h.shim.Call(ctx, a, &messages.Done{})
}
