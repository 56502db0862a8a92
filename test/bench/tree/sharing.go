//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const agents = 8

// asked are the files that the agents ask about, one each.
var asked = []string{
	"repository.go", "remote.go", "worktree.go", "plumbing/object/commit.go",
	"storage/filesystem/object.go", "config/config.go", "plumbing/transport/http/common.go", "blame.go",
}

func sharing(stage *rig.Rig, dir string) error {
	separate, err := weigh(stage, dir)
	if err != nil {
		return err
	}
	serve := exec.Command(stage.Binary, "serve", "--http", "127.0.0.1:0")
	printed, err := serve.StdoutPipe()
	if err := errors.Join(err, serve.Start()); err != nil {
		return err
	}
	defer func() {
		_ = serve.Process.Signal(syscall.SIGTERM)
		_ = serve.Wait()
	}()
	if _, err := printed.Read(make([]byte, 256)); err != nil {
		return err
	}
	shared, err := weigh(stage, dir, "--shared")
	say("%d agents: %.0f MB apart and %.0f MB shared, which is %.2f ×; with shared pages counted in each process, %.0f and %.0f MB, %.2f ×",
		agents, separate.pss, shared.pss, shared.pss/separate.pss, separate.rss, shared.rss, shared.rss/separate.rss)

	for _, flags := range [][]string{nil, {"--shared"}} {
		var times []time.Duration
		for range 7 {
			began := time.Now()
			err = errors.Join(err, exec.Command(stage.Binary, append([]string{"check", "--workspace", dir, asked[0]}, flags...)...).Run())
			times = append(times, time.Since(began))
		}
		say("toolkeeper check FILE %s: %s", strings.Join(flags, ""), slices.Sorted(slices.Values(times))[3].Round(time.Millisecond))
	}
	return err
}

type megabytes struct{ pss, rss float64 }

// weigh sums over all that we have started, once each agent has had its answer.
func weigh(stage *rig.Rig, dir string, flags ...string) (sum megabytes, _ error) {
	for _, file := range asked[:agents] {
		client, err := rig.Connect(ctx, exec.Command(stage.Binary, append([]string{"mcp", "--workspace", dir}, flags...)...), nil)
		if err != nil {
			return sum, err
		}
		defer client.Close()
		if reply, err := client.Call(ctx, "lsp_diagnostics", rig.Args{"file_path": file}); err != nil || !strings.Contains(reply.Text, "(gopls)") {
			return sum, errors.Join(err, fmt.Errorf("%s: %s", file, reply.Text))
		}
	}
	for _, p := range rig.Descendants(os.Getpid(), false) {
		if process, err := procfs.NewProc(p.PID); err == nil {
			memory, _ := process.ProcSMapsRollup() // it may have ended
			sum.pss, sum.rss = sum.pss+float64(memory.Pss)/1e6, sum.rss+float64(memory.Rss)/1e6
		}
	}
	return sum, nil
}
