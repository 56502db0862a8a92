package wsl

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// pathFields are the names that requests give to a path.
var pathFields = []protoreflect.Name{"path", "file_path", "new_path", "workdir", "paths"}

// Translate returns a request with each Windows path replaced. The original is not changed.
func Translate(request proto.Message, toLinux func(string) (string, error)) (proto.Message, error) {
	if batch, isBatch := request.(*messages.FsBatchRequest); isBatch {
		return translateBatch(batch, toLinux), nil
	}
	found := false
	eachPath(request, func(path string, _ func(string)) { found = found || paths.IsWindows(path) })
	if !found {
		return request, nil // saves copying a file's content
	}
	var failure error
	request = proto.Clone(request)
	eachPath(request, func(path string, set func(string)) {
		if failure == nil {
			path, failure = toLinux(path)
			set(path)
		}
	})
	return request, failure
}

func eachPath(request proto.Message, visit func(path string, set func(string))) {
	m := request.ProtoReflect()
	for _, name := range pathFields {
		switch field := m.Descriptor().Fields().ByName(name); {
		case field == nil || field.Kind() != protoreflect.StringKind || !m.Has(field):
		case field.IsList():
			list := m.Get(field).List()
			for i := range list.Len() {
				visit(list.Get(i).String(), func(path string) { list.Set(i, protoreflect.ValueOfString(path)) })
			}
		default:
			visit(m.Get(field).String(), func(path string) { m.Set(field, protoreflect.ValueOfString(path)) })
		}
	}
}

// OtherDistro returns the distro that a request about one file or folder names, if
// that is not the session's own, and the configuration lets it be served there.
func OtherDistro(c *config.WSL, own string, request proto.Message) (distro string, isOther bool) {
	switch request.(type) {
	case *messages.FsStatRequest, *messages.FsListRequest, *messages.FsReadRequest, *messages.FsWriteRequest, *messages.FsEditRequest:
		distro, _, inShare := paths.SplitWSL(request.(interface{ GetPath() string }).GetPath())
		return distro, inShare && !strings.EqualFold(distro, own) && (c.Distro == "" || !c.RestrictToDistro)
	}
	return "", false
}

// FromOtherDistro names the paths in the result of such a request, which was made
// in the workspace /, by that distro's share.
func FromOtherDistro(distro string, result proto.Message) {
	if stat, isStat := result.(*messages.FsStatResult); isStat {
		stat.RealPath, result = paths.JoinWSL(distro, stat.GetRealPath()), stat.GetInfo()
	}
	eachPath(result, func(path string, set func(string)) { set(paths.JoinWSL(distro, path)) })
}

// translateBatch puts an Error in the place of a request that has no translation,
// since one failure must stop no other.
func translateBatch(batch *messages.FsBatchRequest, toLinux func(string) (string, error)) proto.Message {
	batch = proto.CloneOf(batch)
	for _, packed := range batch.GetRequests() {
		request, err := packed.UnmarshalNew()
		if err == nil {
			request, err = Translate(request, toLinux)
		}
		if err != nil {
			request = messages.AsError(err)
		}
		_ = packed.MarshalFrom(request) // it was just decoded, or is two strings
	}
	return batch
}
