package main

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// coldStarts are the times to a first right answer, which is about a broken file.
type coldStarts struct{ fromCall, fromProcess, afterKill, command, raw samples }

func newColdStarts() *coldStarts {
	return &coldStarts{
		fromCall: samples{name: "our cold start"}, fromProcess: samples{name: "toolkeeper"}, afterKill: samples{name: "recovery"},
		command: samples{name: "toolkeeper check"}, raw: samples{name: rawName},
	}
}

func (b *bench) cold() {
	for _, p := range b.goAndTypeScript() {
		if p.server == "gopls" {
			b.fillDiskCache(b.oursOn(p, p.server)())
			b.fillDiskCache(b.rawOn(p, p.server)())
		}
		c := newColdStarts()
		starts := []func(*project, *coldStarts){b.startOurs, b.startRaw, b.startCommand}
		inTurns(b.rounds, len(starts), func(i int) { starts[i](p, c) })
		on := subject(p, p.server)
		b.table.compare("cold, from the call", on, &c.fromCall, &c.raw, atMost(1.1))
		b.table.compare("cold, from process start", on, &c.fromProcess, &c.raw, atMost(1.1))
		b.table.compare("recovery from SIGKILL", on, &c.afterKill, &c.fromCall, atMost(1.2))
		b.table.compare("`toolkeeper check FILE`, to exit", on, &c.command, &c.raw, goal{})
	}
}

func (b *bench) fillDiskCache(s *side) {
	defer s.close()
	b.warmUp(s, nil)
}

var breakOwn = kind{breaks: true}

func (b *bench) startOurs(p *project, c *coldStarts) {
	w, config := b.workspace(p, "ours"), b.only(p.server)
	e, began := b.edit(w, breakOwn), time.Now()
	s := b.ours(w, p.server, config, rig.Args{"file_path": p.own.path})
	defer s.close()
	called := time.Now()
	if b.untilRight(&c.fromCall, s, e, called) {
		c.fromProcess.times = append(c.fromProcess.times, called.Sub(began)+c.fromCall.times[len(c.fromCall.times)-1])
	}
	c.fromProcess.wrong, c.fromProcess.never = c.fromCall.wrong, c.fromCall.never

	servers := rig.Descendants(s.mcp.Process.Pid, true)
	if len(servers) == 0 {
		check(errors.New("toolkeeper has no server to kill"))
	}
	e, began = b.edit(w, breakOwn), time.Now()
	kill(servers[0])
	b.untilRight(&c.afterKill, s, e, began)
}

func (b *bench) startRaw(p *project, c *coldStarts) {
	w, executable := b.workspace(p, "raw"), must(b.Server(p.server))
	e, began := b.edit(w, breakOwn), time.Now()
	s := b.raw(w, p.server, executable)
	defer s.close()
	b.untilRight(&c.raw, s, e, began)
}

func (b *bench) startCommand(p *project, c *coldStarts) {
	w, config := b.workspace(p, "ours"), b.only(p.server)
	s := &side{workspace: w, ask: func(ctx context.Context, _ edit) (string, error) {
		const foundErrors = 1
		command := exec.CommandContext(ctx, b.Binary, "check", "--config", config, p.own.path)
		command.Dir = w.dir
		out, err := command.Output()
		if command.ProcessState.ExitCode() == foundErrors {
			err = nil
		}
		return string(out), err
	}}
	b.untilRight(&c.command, s, b.edit(w, breakOwn), time.Now())
}
