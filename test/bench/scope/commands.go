//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const (
	line, printed  = "echo done", "done\n"
	sandboxRuntime = "@anthropic-ai/sandbox-runtime@0.0.84"
)

// runtimeDriver runs each line of its input through the library, which it has initialised once.
const runtimeDriver = `
import { spawnSync } from 'node:child_process'
import { createInterface } from 'node:readline'
import { SandboxManager } from '@anthropic-ai/sandbox-runtime'
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
})
for await (const line of createInterface({ input: process.stdin })) {
  const { stdout, stderr } = spawnSync(await SandboxManager.wrapWithSandbox(line), { shell: true, encoding: 'utf8' })
  console.log(stdout.trim() || JSON.stringify(stderr))
}
await SandboxManager.reset()
`

func (b *bench) commands() error {
	// The profile of dsh-plugin-wsl-env for one command, whose default is a login shell.
	bwrap := func(flags string) []string {
		return append(strings.Fields("bwrap --ro-bind / / --dev /dev --unshare-pid --proc /proc --die-with-parent --tmpfs /tmp"), "--bind", b.dir, b.dir, "bash", flags, line)
	}
	bare := b.spawn("bash -c", printed, "bash", "-c", line)
	ours := side{"toolkeeper, Go API", func() error {
		result, err := do[*messages.ShellRunResult](b, &messages.ShellRunRequest{Command: line})
		return errors.Join(err, has(result.GetStdout(), printed))
	}}
	err := compare("A confined command", *rounds, 5, bare, ours, b.overMCP("shell_run", rig.Args{"command": line}, "done"),
		b.spawn("bwrap for each, bash -c", printed, bwrap("-c")...), b.spawn("bwrap for each, bash -lc", printed, bwrap("-lc")...))
	const title = "A confined command, against slower ways"
	if err != nil || !strings.Contains(title, *only) {
		return err
	}
	library, stop, err := b.startSandboxRuntime()
	if err != nil {
		return err
	}
	defer stop()
	return compare(title, *rounds/10, 5, ours, library, b.spawn("toolkeeper exec, with its whole start", printed, b.Binary, "exec", "bash", "-c", line))
}

func (b *bench) startSandboxRuntime() (_ side, stop func(), _ error) {
	folder := filepath.Join(b.Dev, "bench", filepath.Base(sandboxRuntime))
	if _, err := os.Stat(filepath.Join(folder, "node_modules")); err != nil {
		install := exec.Command("npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", folder, sandboxRuntime)
		install.Env, install.Stderr = b.Online, os.Stderr
		if err := install.Run(); err != nil {
			return side{}, nil, err
		}
	}
	if err := (rig.Files{"driver.mjs": runtimeDriver}).Write(folder); err != nil {
		return side{}, nil, err
	}
	in, out, stop, err := b.serve("node", filepath.Join(folder, "driver.mjs"))
	return side{"sandbox-runtime library", func() error {
		fmt.Fprintln(in, line)
		answer, err := out.ReadString('\n')
		return errors.Join(err, has(answer, printed))
	}}, stop, err
}

// serve starts a program that answers on stdio until its input ends.
func (b *bench) serve(argv ...string) (io.Writer, *bufio.Reader, func(), error) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Stderr = b.dir, os.Stderr
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	return in, bufio.NewReaderSize(out, 64<<10), func() {
		in.Close()
		_ = command.Wait()
	}, errors.Join(inErr, outErr, command.Start())
}

func (b *bench) streams() error {
	const size = 1 << 30
	argv := []string{"head", "-c", fmt.Sprint(size), "/dev/zero"}
	counted := func(n int64, err error) error {
		if err == nil && n != size {
			return fmt.Errorf("got %d bytes", n)
		}
		return err
	}
	piped := func(name string, argv ...string) side {
		return side{name, func() error {
			_, out, stop, err := b.serve(argv...)
			if err != nil {
				return err
			}
			defer stop()
			return counted(io.Copy(io.Discard, out))
		}}
	}
	return compare("1 GiB of output", 3, 1, piped("a pipe", argv...), side{"toolkeeper, Go API, streamed", func() error {
		var n int64
		ctx := toolkeeper.WithCallback(context.Background(), func(_ context.Context, request proto.Message) (proto.Message, error) {
			output, isOutput := request.(*messages.Output)
			if !isOutput {
				return nil, io.EOF
			}
			n += int64(len(output.GetStdout()))
			return &messages.Done{}, nil
		})
		_, err := b.session.Do(ctx, &messages.ShellRunRequest{Argv: argv, Stream: true})
		return counted(n, err)
	}}, piped("toolkeeper exec", append([]string{b.Binary, "exec"}, argv...)...))
}
