//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"

	"github.com/prometheus/procfs"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/control"
	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// plugin is a "toolkeeper plugin" process, to which we are the harness's shim.
type plugin struct {
	tree    *tree
	process *exec.Cmd
	input   io.Closer
	conn    *wire.Conn
	served  chan error
}

func plugIn(t *tree) (host, error) {
	p := &plugin{tree: t, process: exec.Command(t.rig.Binary, "plugin"), served: make(chan error, 1)}
	p.process.Stderr = os.Stderr
	stdin, stdinErr := p.process.StdinPipe()
	stdout, stdoutErr := p.process.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr, p.process.Start()); err != nil {
		return nil, err
	}
	p.input, p.conn = stdin, wire.New(stdout, stdin)
	go func() { p.served <- p.conn.Serve(context.Background(), answerAsHarness) }()
	return p, p.configure(t.sections())
}

// answerAsHarness is for a model that has read no file.
func answerAsHarness(_ context.Context, request proto.Message) (proto.Message, error) {
	if asked, is := request.(*messages.VersionsRequest); is {
		known := &messages.VersionsReply{}
		for range asked.GetPaths() {
			known.Files = append(known.Files, &messages.FileVersions{})
		}
		return known, nil
	}
	return &messages.Done{}, nil
}

func (p *plugin) configure(sections rig.Args) error {
	folders := rig.Args{}
	for _, l := range p.tree.lanes {
		if l.scope != "" {
			folders[l.workspace] = l.scope
		}
	}
	request := &messages.ConfigureRequest{Cwd: p.tree.rig.Dir}
	add := func(id string, row any) {
		encoded, _ := json.Marshal(row) // it is text and numbers
		request.Rows = append(request.Rows, &messages.Row{Id: id, ConfigJson: string(encoded)})
	}
	add(config.LSPRow, sections["lsp"])
	add(config.ShellRow, sections["scope"])
	add(config.FSRow, rig.Args{})
	add(config.FoldersRow, rig.Args{"folders": folders})
	add(config.IDERow, sections["ide"])
	add(config.AppsRow, sections["apps"])
	return p.conn.Call(context.Background(), request, &messages.Done{})
}

// asOperator finds the tree as "toolkeeper status" does, with the patience of any other call.
func (p *plugin) asOperator() (found control.Tree, _ error) {
	if !await(context.Background(), patience, func() bool {
		for _, found = range control.Survey(context.Background(), os.Getenv("TOOLKEEPER_CACHE_DIR")) {
			if int(found.GetPid()) == p.process.Process.Pid {
				return true
			}
		}
		return false
	}) {
		return control.Tree{}, errors.New("the plugin's tree gave no status")
	}
	return found, nil
}

func (p *plugin) children() ([]*messages.ChildStatus, error) {
	found, err := p.asOperator()
	return found.GetChildren(), err
}

func (p *plugin) restart(child *messages.ChildStatus) error {
	found, err := p.asOperator()
	if err != nil {
		return err
	}
	return found.Restart(context.Background(), child)
}

func (p *plugin) gauges() map[string]int {
	process, _ := procfs.NewProc(p.process.Process.Pid) // its death fails the calls
	status, _ := process.NewStatus()
	return map[string]int{"anonymous RSS, KB": int(status.RssAnon >> 10), "descriptors": descriptors(strconv.Itoa(process.PID))}
}

func (p *plugin) close() error {
	return errors.Join(p.input.Close(), <-p.served, p.process.Wait())
}

// open takes turns between a few sessions, since the harness never says that one has ended.
func (p *plugin) open(w *worker, turn int) (session, error) {
	return pluginSession{p.conn, &messages.HarnessSession{Id: fmt.Sprint(w.id, "-", turn%2), Cwd: w.workspace}}, nil
}

type pluginSession struct {
	conn *wire.Conn
	as   *messages.HarnessSession
}

func (s pluginSession) call(ctx context.Context, tool string, arguments rig.Args) (reply, error) {
	encoded, _ := json.Marshal(arguments) // they are text and numbers
	answer := &messages.ToolReply{}
	err := s.conn.Call(ctx, &messages.ToolCall{Session: s.as, Name: tool, ArgumentsJson: string(encoded)}, answer)
	if answer.GetFailed() {
		err = coded(answer.GetText())
	}
	return reply{answer.GetText(), []byte(answer.GetStructuredJson())}, err
}

// close has nothing to wait for: on the wire, even a cancelled call is answered.
func (pluginSession) close() error { return nil }
