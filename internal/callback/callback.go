// Package callback lets the handler of a call make calls to its caller. That is
// how bulk bytes flow: each chunk is a call, and its answer is the credit for the
// next. The wire carries callbacks, so the two may be any number of processes apart.
package callback

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Func answers the callbacks of one call, concurrently.
type Func func(ctx context.Context, request proto.Message) (proto.Message, error)

type key struct{}

// With returns a context whose calls are called back at f.
func With(ctx context.Context, f Func) context.Context { return context.WithValue(ctx, key{}, f) }

// Of returns the caller's Func, or nil.
func Of(ctx context.Context) Func {
	f, _ := ctx.Value(key{}).(Func)
	return f
}

// Call makes a callback whose answer has the type Reply.
func Call[Reply proto.Message](ctx context.Context, request proto.Message) (Reply, error) {
	f := Of(ctx)
	if f == nil {
		return messages.Expect[Reply](nil, messages.InvalidArgument.Errorf("this request calls back with %s, and its caller takes no callbacks", proto.MessageName(request).Name()))
	}
	return messages.Expect[Reply](f(ctx, request))
}
