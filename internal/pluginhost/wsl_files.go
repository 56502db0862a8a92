package pluginhost

import (
	"context"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// fileSource is what the guard and the follower need of a session's files.
type fileSource interface {
	ReadFile(ctx context.Context, path string, limit int64) ([]byte, error)
	RealPath(ctx context.Context, path string) (string, error)
}

// scopeFiles are those of a session's scope, which the host may be unable to read.
type scopeFiles struct{ *liveSession }

func (s scopeFiles) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	read, err := ask[*messages.FsReadResult](ctx, s.liveSession, "fs_read", &messages.FsReadRequest{Path: path, Raw: true, MaxBytes: max(limit, 1)})
	return read.GetData(), err
}

func (s scopeFiles) RealPath(ctx context.Context, path string) (string, error) {
	target, err := s.target(ctx, s.place.inside(path))
	return target.GetRealPath(), err
}
