package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// trial is a real session on a workspace that is thrown away.
type trial struct {
	Session
	// folder holds the workspace, and stands for all that is outside it.
	folder, workspace string
	// cache is the sandbox's, which would otherwise stay.
	cache string
}

func (s *Site) beginTrial() (*trial, error) {
	folder, err := os.MkdirTemp("", "toolkeeper-doctor-")
	if err != nil {
		return nil, err
	}
	policy := s.policy()
	policy.Workspace, err = filepath.EvalSymlinks(folder)
	policy.Workspace = filepath.Join(policy.Workspace, "workspace")
	t := &trial{folder: folder, workspace: policy.Workspace, cache: policy.Cache()}
	if err == nil {
		err = os.Mkdir(t.workspace, 0o700)
	}
	if err == nil {
		t.Session, err = s.Open(t.workspace)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	return t, nil
}

func (t *trial) end(ctx context.Context) {
	_ = t.Close(context.WithoutCancel(ctx)) // it fails only when its context ends
	for _, made := range []string{t.folder, t.cache, t.cache + ".npmrc"} {
		_ = os.RemoveAll(made)
	}
}

func ask[Reply proto.Message](ctx context.Context, t *trial, request proto.Message) (Reply, error) {
	return messages.Expect[Reply](t.Call(ctx, Tool, request))
}

// try runs an experiment. A failure is left to the check that says its cause, if one does.
func (s *Site) try(experiment func(*trial) (finding, error)) finding {
	if s.policy().Confines() && s.planted() != "" {
		return needs("sandbox.bwrap")
	}
	t, err := s.trial()
	var f finding
	if err == nil {
		f, err = experiment(t)
	}
	if err != nil {
		if blocker := s.sandboxBlocker(); blocker != "" { // only now, so that the trial need not wait for the probe
			return needs(blocker)
		}
		return fail("%v", "试运行失败：%v", err).
			advise("mend that; if it names no cause, report it with this file:", "请解决该问题；若原因不明，请附上此文件报告：").paste("toolkeeper doctor --redact --bundle doctor.json")
	}
	return f
}

func (s *Site) tryCommand(ctx context.Context) finding {
	return s.try(func(t *trial) (finding, error) {
		// Every shell reads this line alike, fish and csh too.
		ran, err := ask[*messages.ShellRunResult](ctx, t, &messages.ShellRunRequest{Command: "cat; exit 7", Stdin: []byte("there and back"), Workdir: t.workspace})
		if err == nil && (ran.GetExitCode() != 7 || !strings.HasSuffix(ran.GetStdout(), "there and back")) {
			err = fmt.Errorf("the user's shell gave status %d, output %.200q and errors %.200q", ran.GetExitCode(), ran.GetStdout(), ran.GetStderr())
		}
		return ok("input, output and exit status came through the user's shell", "输入、输出和退出码均正确通过了用户的 shell"), err
	})
}

func (s *Site) tryFiles(ctx context.Context) finding {
	return s.try(func(t *trial) (finding, error) {
		path := filepath.Join(t.workspace, "note")
		_, err := t.Call(ctx, Tool, &messages.FsWriteRequest{Path: path, Content: "before"})
		if err == nil {
			_, err = t.Call(ctx, Tool, &messages.FsEditRequest{Path: path, OldText: "before", NewText: "after"})
		}
		read, readErr := ask[*messages.FsReadResult](ctx, t, &messages.FsReadRequest{Path: path})
		onDisk, _ := os.ReadFile(path)
		if err = cmp.Or(err, readErr); err == nil && (read.GetText() != "after" || string(onDisk) != "after") {
			err = fmt.Errorf("an edited file reads as %q, and holds %q", read.GetText(), onDisk)
		}
		return ok("a file was written, edited and read back", "已写入、编辑并读回一个文件"), err
	})
}

func (s *Site) trySandbox(ctx context.Context) finding {
	if !s.policy().Confines() {
		return skip("nothing is confined, by the configuration or the mode", "按当前配置或模式，不做任何隔离")
	}
	return s.try(func(t *trial) (finding, error) {
		inside, outside := filepath.Join(t.workspace, "inside"), filepath.Join(t.folder, "outside")
		ran, err := ask[*messages.ShellRunResult](ctx, t, &messages.ShellRunRequest{
			Argv: []string{"/bin/sh", "-c", `echo >"$0"; echo >"$1"`, inside, outside}, Workdir: t.workspace,
		})
		if err != nil {
			return finding{}, err
		}
		if _, err := os.Stat(inside); err != nil {
			return finding{}, fmt.Errorf("a confined command could not write in its workspace: %s", ran.GetStderr())
		}
		if s.granted(outside) {
			return ok("a confined command wrote in its workspace", "受限命令可在其工作区内写入"), nil
		}
		if _, err := os.Stat(outside); err == nil {
			return finding{}, errors.New("a confined command wrote outside its workspace")
		}
		return ok("a confined command wrote in its workspace, and could not beside it", "受限命令可在其工作区内写入，且无法写到工作区之外"), nil
	})
}
