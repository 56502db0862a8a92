package pluginhost

import (
	"cmp"
	"context"
	"path"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// cancelPatience is less than the time after which the shim takes us for hung.
// A command may take longer to end, as scope.graceMs allows.
const cancelPatience = 3500 * time.Millisecond

func (f *scopeFeature) call(ctx context.Context, under *setup, call *messages.ScopeCall) (proto.Message, error) {
	type outcome struct {
		result proto.Message
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		o.err = f.inScope(ctx, under, call, func(ctx context.Context, s *liveSession) (err error) {
			o.result, err = f.serve(ctx, under, s, call)
			return err
		})
		done <- o
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.result, o.err
	case <-time.After(cancelPatience):
		return nil, messages.OutcomeUnknown.Errorf("the call was cancelled, and is still ending; check its effect before you repeat it")
	}
}

func (f *scopeFeature) inScope(ctx context.Context, under *setup, call *messages.ScopeCall, work func(context.Context, *liveSession) error) error {
	from := call.GetSession()
	p := f.host.sessions.routes(under).place(from.GetCwd())
	if !p.scoped() {
		return messages.Closed.Errorf("%s no longer runs in a scope; repeat the call", from.GetCwd())
	}
	if err := cmp.Or(under.mistaken(guardRows...), under.unusable(rowOf(under, call))); err != nil {
		return err
	}
	if from.GetId() != "" {
		return f.host.sessions.useIn(ctx, under, from, cmp.Or(call.GetMode(), from.GetMode()), work)
	}
	if from.GetMode() != "" {
		return f.host.sessions.useOwn(ctx, under, p, from.GetMode(), work)
	}
	if err := f.routable(ctx, under, p); err != nil {
		return err
	}
	p.folder = p.top()
	return f.host.sessions.useOwn(ctx, under, p, "read-only", work)
}

// rowOf returns the row that must be enabled for a call.
func rowOf(under *setup, call *messages.ScopeCall) string {
	switch call.GetRequest().(type) {
	case *messages.ScopeCall_Run, *messages.ScopeCall_FindProgram, *messages.ScopeCall_Foreground:
		if call.GetRun().GetCommand() == "" && under.enabled(config.ShellRow) {
			return config.SubprocessRow
		}
		return config.ShellRow
	case *messages.ScopeCall_Prompt:
		if under.enabled(config.ShellRow) {
			return config.ShellRow
		}
	}
	return config.FSRow
}

// routable holds the harness's own file calls to the distro that fs-routing pins.
func (f *scopeFeature) routable(ctx context.Context, under *setup, p place) error {
	named, isWSL := wsl.DistroOf(p.scope)
	if under.scopes.RoutingDistro == "" || !isWSL {
		return nil
	}
	installed, err := f.distros.list(ctx, f.host.tree, under)
	if err != nil {
		return err
	}
	pinned, err := wsl.Choose(installed, under.scopes.RoutingDistro)
	if err == nil && !strings.EqualFold(pinned.Name, named) {
		return messages.FSOutsideDistro.Errorf("%s is not in %s, to which the %s row is restricted", p.folder, pinned.Name, config.RoutingRow)
	}
	return err
}

func (f *scopeFeature) serve(ctx context.Context, under *setup, s *liveSession, call *messages.ScopeCall) (proto.Message, error) {
	switch m := call.GetRequest().(type) {
	case *messages.ScopeCall_Run:
		return f.run(ctx, under, s, m.Run)
	case *messages.ScopeCall_Stat:
		m.Stat.Path = s.locate(call.GetCwd(), m.Stat.GetPath())
		return s.Call(ctx, "fs_stat", m.Stat)
	case *messages.ScopeCall_List:
		return whole(ask[*messages.FsListResult](ctx, s, "fs_list", m.List))
	case *messages.ScopeCall_Read:
		return s.Call(ctx, "fs_read", m.Read)
	case *messages.ScopeCall_Write:
		return s.Call(ctx, "fs_write", m.Write)
	case *messages.ScopeCall_Edit:
		return s.Call(ctx, "fs_edit", m.Edit)
	case *messages.ScopeCall_Resolve:
		return s.target(ctx, s.locate(call.GetCwd(), m.Resolve))
	case *messages.ScopeCall_FindProgram:
		return words(s.findProgram(ctx, m.FindProgram))
	case *messages.ScopeCall_Foreground:
		return s.foreground(ctx, m.Foreground), nil
	case *messages.ScopeCall_Prompt:
		return f.prompt(ctx, under, s)
	}
	return nil, messages.InvalidArgument.Errorf("the call asks nothing that this toolkeeper knows; install the plugin again")
}

func ask[Reply proto.Message](ctx context.Context, s *liveSession, tool string, request proto.Message) (Reply, error) {
	return messages.Expect[Reply](s.Call(ctx, tool, request))
}

// whole refuses part of a listing, which the harness would take for all of it.
func whole(listing *messages.FsListResult, err error) (proto.Message, error) {
	if listing.GetOmitted() > 0 {
		return nil, messages.FSTooLarge.Errorf("%s has more than %d entries; search it with glob", listing.GetPath(), len(listing.GetEntries()))
	}
	return listing, err
}

// locate returns a name that the scope takes. One that is still relative starts at the workspace.
func (s *liveSession) locate(cwd, name string) string {
	switch {
	case cwd == "" || path.IsAbs(name) || paths.IsWindows(name):
		return s.place.named(name)
	case name == "":
		return s.place.inside(cwd)
	}
	return s.place.inside(cwd) + "/" + name
}

func (s *liveSession) target(ctx context.Context, name string) (*messages.ScopeTarget, error) {
	if strings.TrimSpace(name) == "" {
		return nil, messages.FSNotFound.Errorf("the path is blank; give a file's")
	}
	found, err := ask[*messages.FsStatResult](ctx, s, "fs_stat", &messages.FsStatRequest{Path: name})
	if err != nil {
		return nil, err
	}
	target := &messages.ScopeTarget{Scope: strings.ToLower(s.place.scope), RealPath: found.GetRealPath(), Path: found.GetRealPath(), Info: found.GetInfo()}
	switch {
	case paths.IsWindows(name) || strings.HasPrefix(name, "~"):
	case path.IsAbs(name):
		target.Path = path.Clean(name)
	default:
		info, err := s.info(ctx)
		target.Path = path.Join(info.GetWorkspace(), name)
		return target, err
	}
	return target, nil
}

func (s *liveSession) findProgram(ctx context.Context, name string) (string, error) {
	const script = `found=$(command -v -- "$1") && test -f "$found" && test -x "$found" && printf %s "$found"`
	result, err := ask[*messages.ShellRunResult](ctx, s, "shell_run", &messages.ShellRunRequest{Argv: []string{"sh", "-c", script, "sh", name}})
	if err == nil && !path.IsAbs(result.GetStdout()) {
		return "", messages.FSNotFound.Errorf("%s has no program %q; give a name in its PATH, or a path from the top", s.place.scope, name)
	}
	return result.GetStdout(), err
}

func (s *liveSession) foreground(ctx context.Context, pid int32) *messages.ScopeForeground {
	stat, _ := ask[*messages.FsReadResult](ctx, s, "fs_read", &messages.FsReadRequest{Path: "/proc/" + strconv.Itoa(int(pid)) + "/stat", Raw: true}) // it may have ended
	text := string(stat.GetData())
	// After the name come the state, parent, group, session, terminal and foreground group: see proc_pid_stat(5).
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) < 6 {
		return &messages.ScopeForeground{}
	}
	group, _ := strconv.ParseInt(fields[5], 10, 32)
	return &messages.ScopeForeground{Group: int32(max(group, 0))}
}
