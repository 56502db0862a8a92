package pluginhost

import (
	"context"
	"io"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestEveryRowIsTakenWithItsDefaults(t *testing.T) {
	t.Setenv("TOOLKEEPER_CACHE_DIR", t.TempDir())
	ourIn, theirOut := io.Pipe()
	theirIn, ourOut := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	shim, announced, ended := wire.New(ourIn, ourOut), make(chan *messages.Announcement, 16), make(chan error, 2)
	go func() { ended <- Serve(ctx, theirIn, theirOut) }()
	go func() {
		ended <- shim.Serve(ctx, func(_ context.Context, request proto.Message) (proto.Message, error) {
			announced <- request.(*messages.Announcement)
			return &messages.Done{}, nil
		})
	}()
	defer func() { stop(); <-ended; <-ended }()

	if err := shim.Call(ctx, setupWith(nil).request, &messages.Done{}); err != nil {
		t.Fatal(err)
	}
	if a := <-announced; a.GetProblems() != "" || len(a.GetRowsInEffect()) != len(setupWith(nil).request.GetRows()) {
		t.Errorf("got %v", a)
	}
}
