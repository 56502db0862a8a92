package scope

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Tools are those that a session has only if it has a scope.
var Tools = []string{"shell_run", "shell_job", "scope_ports", "fs_read", "fs_write", "fs_edit", "fs_list", "fs_glob", "fs_grep"}

// Takes reports whether a request is one of scope.proto or scope_files.proto.
func Takes(request proto.Message) bool { return Label(request) != "" }

// Label names such a request in events and metrics, as its tool does if it has one.
func Label(request proto.Message) string {
	return labels[strings.TrimPrefix(string(proto.MessageName(request)), "toolkeeper.v1.")]
}

var labels = map[string]string{
	"ShellRunRequest": "shell_run", "ShellJobRequest": "shell_job", "ScopePortsRequest": "scope_ports", "ScopeInfoRequest": "scope_info",
	"FsStatRequest": "fs_stat", "FsListRequest": "fs_list", "FsReadRequest": "fs_read", "FsGlobRequest": "fs_glob", "FsGrepRequest": "fs_grep",
	"FsWriteRequest": "fs_write", "FsEditRequest": "fs_edit", "FsMoveRequest": "fs_move", "FsDeleteRequest": "fs_delete",
	"FsMakeFolderRequest": "fs_make_folder", "FsBatchRequest": "fs_batch", "FsWatchRequest": "fs_watch",
}

// repeatable reports whether a request may be sent again if the agent dies in it.
func repeatable(request proto.Message) bool {
	switch m := request.(type) {
	case *messages.Done, *messages.ScopeInfoRequest, *messages.ScopePortsRequest, *messages.ShellJobRequest,
		*messages.FsStatRequest, *messages.FsListRequest, *messages.FsReadRequest, *messages.FsGlobRequest, *messages.FsGrepRequest,
		*messages.DiagnosticsRequest, *messages.SymbolsRequest, *messages.NavigateRequest, *messages.HoverRequest, *messages.WarmRequest:
		return true
	case *messages.CellJob, *messages.CellEnd, *messages.SiteSetup:
		return true
	case *messages.SiteCall:
		return packsRepeatable(m.GetRequest())
	case *messages.CodeActionRequest:
		return m.GetApply() == "" || m.GetDryRun()
	case interface{ GetDryRun() bool }:
		return m.GetDryRun()
	case *messages.FsBatchRequest:
		return !slices.ContainsFunc(m.GetRequests(), func(packed *anypb.Any) bool { return packed.MessageIs(m) || !packsRepeatable(packed) })
	}
	return false
}

func packsRepeatable(packed *anypb.Any) bool {
	request, err := packed.UnmarshalNew()
	return err == nil && repeatable(request)
}

// lasts reports whether a request goes on until it is cancelled, or as long as a command does.
func lasts(request proto.Message) bool {
	switch request.(type) {
	case *messages.ShellRunRequest, *messages.FsWatchRequest:
		return true
	}
	return false
}
