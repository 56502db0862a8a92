package wsl

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func batchOf(requests ...proto.Message) *messages.FsBatchRequest {
	batch := &messages.FsBatchRequest{}
	for _, request := range requests {
		packed, _ := anypb.New(request)
		batch.Requests = append(batch.Requests, packed)
	}
	return batch
}

func TestOnlyARequestsPathsAreTranslated(t *testing.T) {
	toLinux := paths.AutomountedWSL("Ubuntu", "/mnt").ToLinux
	_, refusal := toLinux(`\\wsl$\Debian\a`)
	for _, c := range [][2]proto.Message{
		{&messages.FsWriteRequest{Path: `C:\a`, Content: `C:\b`}, &messages.FsWriteRequest{Path: "/mnt/c/a", Content: `C:\b`}},
		{&messages.MoveFileRequest{FilePath: "a.go", NewPath: `\\wsl$\Ubuntu\b.go`}, &messages.MoveFileRequest{FilePath: "a.go", NewPath: "/b.go"}},
		{&messages.ShellRunRequest{Command: `C:\a`, Workdir: `d:/`}, &messages.ShellRunRequest{Command: `C:\a`, Workdir: "/mnt/d"}},
		{
			batchOf(&messages.FsReadRequest{Path: `\\wsl$\Debian\a`}, &messages.FsReadRequest{Path: `C:\a`}),
			batchOf(messages.AsError(refusal), &messages.FsReadRequest{Path: "/mnt/c/a"}),
		},
	} {
		before := proto.Clone(c[0])
		if got, err := Translate(c[0], toLinux); err != nil || !proto.Equal(got, c[1]) || !proto.Equal(c[0], before) {
			t.Errorf("%v became %v, %v", before, got, err)
		}
	}
}
