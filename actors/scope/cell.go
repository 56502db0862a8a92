package scope

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/agent"
	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// cell is our agent on this machine.
type cell struct {
	*agentLink
	// sandbox is nil if it has none.
	sandbox *sandbox.Process
	program env.Process
	info    *messages.ScopeInfo
	staging *stagingNote

	mu sync.Mutex
	// notes wait for the next command's result.
	notes []string
}

func startCell(ctx context.Context, policy sandbox.Policy) (*cell, error) {
	self, err := os.Executable()
	if runtime.GOOS != "linux" || err != nil {
		return nil, messages.ScopeUnreachable.Errorf("the local scope needs Linux; use a wsl or ssh scope")
	}
	spec := proc.Spec{Path: self, Args: agent.Args, Dir: "/", Env: policy.Inherited(os.Environ())}
	setup := &messages.CellSetup{Workspace: policy.Workspace, Confined: policy.Confines(), ReadOnly: policy.Mode == messages.Mode_MODE_READ_ONLY}
	setup.ScopeJson, _ = json.Marshal(policy.Scope) // it holds nothing that JSON cannot

	c := &cell{info: &messages.ScopeInfo{}, staging: newStagingNote(policy.CacheDir)}
	var process env.Process
	if policy.Confines() {
		if c.sandbox, err = sandbox.Start(ctx, policy, spec); err != nil {
			return nil, err
		}
		process, setup.Pinned = c.sandbox, maps.Clone(c.sandbox.Variables)
		delete(setup.Pinned, "GOPROXY") // a profile may name a proxy that we do not know of
	} else if process, err = proc.Start(spec); err != nil {
		return nil, messages.ScopeUnreachable.Errorf("cannot start our agent: %v", err)
	}
	c.program, c.agentLink = process, connect(process, c.hear)
	if err := c.conn.Call(ctx, setup, c.info); err != nil {
		c.close()
		failure := messages.ScopeUnreachable.Errorf("our agent did not start (%v): %s", err, process.StderrTail())
		if isLoss(ctx, err) {
			return nil, diedStarting{failure}
		}
		return nil, failure
	}
	c.describe(policy)
	return c, nil
}

func (c *cell) describe(policy sandbox.Policy) {
	switch {
	case c.sandbox != nil:
		c.info.Enforcement, c.info.Gaps, c.info.Unit = "full", c.sandbox.Gaps(), c.sandbox.Unit
		if len(c.info.GetGaps()) > 0 {
			c.info.Enforcement = "partial"
		}
	case policy.Mode == messages.Mode_MODE_DANGER_FULL_ACCESS:
		c.info.Enforcement, c.info.Gaps = "none", []string{"the mode is danger-full-access"}
	default:
		c.info.Enforcement, c.info.Gaps = "none", []string{"scope.sandbox is false, so nothing holds a command to the " + policy.Mode.Label() + " mode"}
	}
}

// hear answers the cell's own calls.
func (c *cell) hear(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch m := request.(type) {
	case *messages.CellStaging:
		name, _ := c.staging.moveTo(string(m.GetFolder())) // a full cache is no reason to refuse a write
		return &messages.Words{Text: name}, nil
	case *messages.Denial:
		if c.sandbox != nil {
			return c.explain(m), nil
		}
	}
	return refuse(ctx, request)
}

func (c *cell) explain(denial *messages.Denial) *messages.Words {
	var why string
	switch what := denial.GetWhat().(type) {
	case *messages.Denial_Output:
		why = c.sandbox.Explain(what.Output)
	case *messages.Denial_Read:
		why = c.sandbox.ExplainRead(what.Read)
	case *messages.Denial_Written:
		why = c.sandbox.ExplainWrite(what.Written)
	}
	return &messages.Words{Text: strings.ToValidUTF8(why, "\uFFFD")}
}

// check makes sure of the sandbox's guards. If they cannot be mended, it has been killed.
func (c *cell) check() error {
	if c.sandbox == nil {
		return nil
	}
	notes, err := c.sandbox.Check()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(c.notes, note) {
			c.notes = append(c.notes, note)
		}
	}
	return err
}

func (c *cell) ask(ctx context.Context, request proto.Message) (proto.Message, error) {
	if callback.Of(ctx) != nil {
		ctx = callback.With(ctx, streamsOnly(ctx))
	}
	result, err := c.do(ctx, request)
	if ran, isRun := result.(*messages.ShellRunResult); isRun {
		_ = c.check() // the result stands, and the next call meets the error
		c.mu.Lock()
		defer c.mu.Unlock()
		ran.Enforcement, ran.Notes, c.notes = c.info.GetEnforcement(), append(ran.Notes, c.notes...), nil
	}
	return result, err
}

// resident is one generation of a local scope: the supervisor's child.
type resident struct {
	service *Service
	place   *place
	// told has the sessions that have heard how far the sandbox holds.
	told sync.Map

	// Run sets these before it takes calls.
	policy sandbox.Policy
	*cell
}

// Run implements supervisor.Child.
func (r *resident) Run(ctx context.Context, link *supervisor.Link) (err error) {
	r.policy = sandbox.Policy{Config: r.service.config.Load(), Workspace: r.place.workspace, Mode: r.place.mode, CacheDir: r.service.cacheDir}
	r.cell, err = startCell(ctx, r.policy)
	if err = r.service.starts.judge(ctx, Local, err); err != nil {
		return err
	}
	defer r.place.epoch.Add(1)
	defer r.staging.close()
	link.Attach(r.program.PID(), r.program.StderrTail)
	link.Ready()
	if r.info.GetUnit() != "" {
		r.service.swept.Do(func() { _ = sandbox.Sweep(ctx) }) // the doctor reports what is left
	}
	err = r.attend(ctx, link)
	if loose := r.check(); loose != nil {
		return fmt.Errorf("%w: %w", supervisor.ErrRestart, loose)
	}
	return err
}

// Handle implements supervisor.Child.
func (r *resident) Handle(ctx context.Context, request proto.Message) (proto.Message, error) {
	if err := r.check(); err != nil {
		return nil, supervisor.Unsent(fmt.Errorf("%w: %w", supervisor.ErrRestart, err))
	}
	switch m := request.(type) {
	case *messages.ScopeInfoRequest:
		return proto.Clone(r.info), nil
	case *messages.CellEnd:
		r.told.Delete(m.GetSessionId())
	case *messages.CellRun:
		return r.run(ctx, m)
	}
	return r.ask(ctx, request)
}

func (r *resident) run(ctx context.Context, request *messages.CellRun) (proto.Message, error) {
	where := r.cell
	if r.policy.Scope.SessionSandbox == "false" && r.policy.Confines() && !request.GetRequest().GetBackground() {
		var err error
		if where, err = startCell(ctx, r.policy); err != nil {
			return nil, err
		}
		defer where.close()
	}
	result, err := messages.Expect[*messages.ShellRunResult](where.ask(ctx, request))
	if errors.Is(err, supervisor.ErrLost) && where != r.cell {
		return nil, messages.OutcomeUnknown.Errorf("the command's sandbox died; check its effect before you repeat it")
	} else if err != nil {
		return nil, err
	}
	if _, heard := r.told.LoadOrStore(request.GetSessionId(), true); !heard && len(r.info.GetGaps()) > 0 {
		state := map[string]string{"partial": PartialNote, "none": "there is no sandbox: "}[r.info.GetEnforcement()]
		result.Notes = append(result.Notes, state+strings.Join(r.info.GetGaps(), "; "))
	}
	return result, nil
}

// PartialNote starts the note that gives a sandbox's gaps, once in each session.
const PartialNote = "the sandbox's enforcement is partial: "
