package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pair connects two ends with this handler. The second can be cut off.
func pair(t *testing.T, handler Handler) (near, far *Conn, cut func()) {
	nearIn, farOut := io.Pipe()
	farIn, nearOut := io.Pipe()
	near, far = New(nearIn, nearOut), New(farIn, farOut)
	var ends sync.WaitGroup
	ends.Go(func() { _ = near.Serve(t.Context(), handler) })
	ends.Go(func() { _ = far.Serve(t.Context(), handler) })
	t.Cleanup(ends.Wait)
	return near, far, func() { farOut.Close() }
}

func say(ctx context.Context, c *Conn, text string) (string, error) {
	reply := &messages.Words{}
	err := c.Call(ctx, &messages.Words{Text: text}, reply)
	return reply.GetText(), err
}

func TestBothEndsCallAtOnceAndEachGetsItsOwnAnswer(t *testing.T) {
	near, far, _ := pair(t, func(_ context.Context, m proto.Message) (proto.Message, error) { return m, nil })
	var calls sync.WaitGroup
	for i := range 200 {
		calls.Go(func() {
			text := strings.Repeat(fmt.Sprint(i, "é"), 50*i)
			if got, err := say(t.Context(), []*Conn{near, far}[i%2], text); got != text || err != nil {
				t.Errorf("call %d: %.20q, %v", i, got, err)
			}
		})
	}
	calls.Wait()
}

func TestAFailedCallLeavesTheConnectionWorking(t *testing.T) {
	huge := strings.Repeat("x", MaxFrameBytes)
	near, _, _ := pair(t, func(_ context.Context, m proto.Message) (proto.Message, error) {
		switch m.(*messages.Words).GetText() {
		case "coded":
			return nil, messages.FSNotFound.Errorf("no \xff file")
		case "panic":
			panic("oops")
		case "invalid":
			return &messages.Words{Text: "\xff"}, nil
		case "huge":
			return &messages.Words{Text: huge}, nil
		}
		return m, nil
	})
	for text, want := range map[string]messages.Code{
		"coded": messages.FSNotFound, "panic": messages.Internal, "invalid": messages.Internal,
		"huge": messages.InvalidArgument, huge: messages.InvalidArgument,
	} {
		if _, err := say(t.Context(), near, text); messages.CodeOf(err) != want {
			t.Errorf("%.10s: got %v, want %s", text, err, want)
		}
	}
	if got, err := say(t.Context(), near, "well"); got != "well" {
		t.Error(got, err)
	}
}

func TestACancelledCallEndsWithThePeersAnswer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	near, _, _ := pair(t, func(ctx context.Context, _ proto.Message) (proto.Message, error) {
		cancel()
		<-ctx.Done()
		return &messages.Words{Text: "written anyway"}, nil
	})
	if got, err := say(ctx, near, "write"); got != "written anyway" {
		t.Error(got, err)
	}
	if _, err := say(ctx, near, "again"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestACallThatIsNeverAnsweredHasAnUnknownOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		interrupt := make(chan func(), 1)
		near, _, cut := pair(t, func(context.Context, proto.Message) (proto.Message, error) {
			(<-interrupt)()
			<-t.Context().Done()
			return &messages.Done{}, nil
		})
		ignored, cancel := context.WithCancel(t.Context())
		interrupt <- cancel
		_, afterCancel := say(ignored, near, "")
		interrupt <- cut
		_, afterCut := say(t.Context(), near, "")
		_, later := say(t.Context(), near, "")
		if messages.CodeOf(afterCancel) != messages.OutcomeUnknown || messages.CodeOf(afterCut) != messages.OutcomeUnknown || messages.CodeOf(later) != messages.Closed {
			t.Error(afterCancel, afterCut, later)
		}
	})
}

func TestServeEndsWithItsInputAndNamesWhatWasWrong(t *testing.T) {
	hello := func(version messages.WireVersion) string {
		var out strings.Builder
		_, _ = protodelim.MarshalTo(&out, &messages.Frame{Kind: &messages.Frame_Hello{Hello: &messages.Hello{WireVersion: version}}})
		return out.String()
	}
	for input, want := range map[string]string{
		hello(wireVersion):              "<nil>",
		hello(wireVersion + 1):          "speaks version 2",
		hello(wireVersion) + "\x05\x08": "unexpected EOF",
		hello(wireVersion) + string(binary.AppendUvarint(nil, MaxFrameBytes+1)):                            "exceeded",
		"Welcome to a login banner that is far longer than its first byte says" + strings.Repeat(".", 100): "cannot read a frame",
	} {
		err := New(io.NopCloser(strings.NewReader(input)), io.Discard).Serve(t.Context(), nil)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", input, err, want)
		}
	}
}
