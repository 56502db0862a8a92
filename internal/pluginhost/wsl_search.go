package pluginhost

import (
	"bytes"
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// isBundledSearch knows the harness's grep and glob, which run a ripgrep that only the host has.
func isBundledSearch(argv []string) bool {
	if len(argv) < 3 || argv[1] != "--no-config" {
		return false
	}
	name := strings.TrimSuffix(argv[0][strings.LastIndexAny(argv[0], `\/`)+1:], ".exe")
	return name == "rg" || strings.HasSuffix(name, "-rg")
}

// ripgrep's exit codes, and a shell's for a program that is not there.
const (
	noMatches    = 1
	searchFailed = 2
	notInstalled = 127
)

// search runs the scope's own ripgrep, or answers as one would.
func (s *liveSession) search(ctx context.Context, run *messages.ShellRunRequest) (*messages.ShellRunResult, error) {
	flags, root := run.GetArgv()[1:], ""
	if end := slices.Index(flags, "--"); end >= 0 && end == len(flags)-2 {
		var err error
		if root, err = s.searchRoot(ctx, flags[end+1]); err != nil {
			return searchFailure(err), nil
		}
		flags[end+1] = root
	}
	// Given no path, it would search its input if that were a pipe.
	run.Argv = append([]string{"sh", "-c", `command -v rg >/dev/null || exit 127; exec rg "$@" </dev/null`, "sh"}, flags...)
	result, err := ask[*messages.ShellRunResult](ctx, s, "shell_run", run)
	if err == nil && result.GetExitCode() == notInstalled {
		result, err = s.searchWithout(ctx, flags, root)
	}
	if err != nil && ctx.Err() == nil {
		return searchFailure(err), nil // the harness would hide an error's cause
	}
	return result, err
}

func searchFailure(err error) *messages.ShellRunResult {
	return &messages.ShellRunResult{ExitCode: searchFailed, Stderr: err.Error()}
}

// searchRoot is relative where it can be, since the harness reads an absolute
// path in the output as one of the host's.
func (s *liveSession) searchRoot(ctx context.Context, given string) (string, error) {
	if !path.IsAbs(given) && !paths.IsWindows(given) {
		return given, nil
	}
	target, err := s.target(ctx, s.place.named(given))
	if err != nil {
		return "", err
	}
	info, err := s.info(ctx)
	if err != nil || runtime.GOOS != "windows" && !paths.Within(info.GetWorkspace(), target.GetPath()) {
		return target.GetPath(), err
	}
	relative, err := filepath.Rel(info.GetWorkspace(), target.GetPath())
	return filepath.ToSlash(relative), err
}

func (s *liveSession) searchWithout(ctx context.Context, flags []string, root string) (*messages.ShellRunResult, error) {
	flag := func(name string) string {
		for _, f := range flags {
			if value, is := strings.CutPrefix(f, name+"="); is {
				return value
			}
		}
		return ""
	}
	var out bytes.Buffer
	var cut bool
	if flags[1] == "--files" {
		found, err := ask[*messages.FsGlobResult](ctx, s, "fs_glob", &messages.FsGlobRequest{Pattern: flag("--glob"), Path: root})
		if err != nil {
			return nil, err
		}
		for _, name := range found.GetPaths() {
			out.WriteString(name + "\n")
		}
		cut = found.GetOmitted() > 0
	} else {
		found, err := ask[*messages.FsGrepResult](ctx, s, "fs_grep", &messages.FsGrepRequest{Pattern: flag("--regexp"), Glob: flag("--glob"), Path: root})
		if err != nil {
			return nil, err
		}
		for _, m := range found.GetMatches() {
			data := map[string]any{"path": map[string]string{"text": m.GetPath()}, "line_number": m.GetLine(), "lines": map[string]string{"text": m.GetText()}}
			_ = json.NewEncoder(&out).Encode(map[string]any{"type": "match", "data": data}) // it holds only text and numbers
		}
		cut = found.GetMore()
	}
	switch {
	case cut: // the harness would take a part for the whole
		return nil, messages.FSTooLarge.Errorf("there are too many results to list without ripgrep in %s; narrow the search, or have the user install ripgrep there", s.place.scope)
	case out.Len() == 0:
		return &messages.ShellRunResult{ExitCode: noMatches}, nil
	}
	_, err := callback.Call[*messages.Done](ctx, &messages.Output{Stdout: out.Bytes()})
	return &messages.ShellRunResult{}, err
}
