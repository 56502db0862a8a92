package lsp

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (r request) navigate(ctx context.Context, m *messages.NavigateRequest) (*messages.NavigateResult, error) {
	if _, known := directions[m.GetTo()]; !known {
		return nil, messages.InvalidArgument.Errorf("to is %q; it must be one of %s", m.GetTo(), strings.Join(messages.Directions, ", "))
	}
	path, targets, err := r.route(ctx, m.GetFilePath())
	if err != nil {
		return nil, err
	}
	asked := proto.CloneOf(m)
	asked.FilePath = path
	result, _, err := firstAble[*messages.NavigateResult](ctx, r, targets, asked)
	return result, err
}

func (r request) hover(ctx context.Context, m *messages.HoverRequest) (*messages.HoverResult, error) {
	path, targets, err := r.route(ctx, m.GetFilePath())
	if err != nil {
		return nil, err
	}
	asked := proto.CloneOf(m)
	asked.FilePath = path
	result, _, err := firstAble[*messages.HoverResult](ctx, r, targets, asked)
	return result, err
}
