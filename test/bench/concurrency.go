package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/test/fakels"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// concurrency goes through the Go API, where sessions share servers.
func (b *bench) concurrency() {
	b.besideSlowRequest()
	b.manySessions()
}

// embedded is toolkeeper in this process. The caller sets how it is asked.
func (b *bench) embedded(name string, w *workspace, config string, sessions int) (*side, []*toolkeeper.Session) {
	keeper := must(toolkeeper.New(toolkeeper.Options{ConfigFile: config}))
	var opened []*toolkeeper.Session
	for range sessions {
		opened = append(opened, must(keeper.Session(toolkeeper.SessionOptions{Workspace: w.dir})))
	}
	return &side{workspace: w, name: name, server: w.server, close: func() { _ = keeper.Close(context.WithoutCancel(b.ctx)) }}, opened
}

func callOn(ctx context.Context, session *toolkeeper.Session, tool, file string) (string, error) {
	arguments, _ := json.Marshal(object{"file_path": file})
	result, err := session.Call(ctx, tool, arguments)
	if err != nil {
		return "", err
	}
	return result.Text, nil
}

// besideSlowRequest times ruff while the same session waits for a server that
// never answers. That server uses no processor, so any delay is a queue of ours.
func (b *bench) besideSlowRequest() {
	const slowMethod = "textDocument/diagnostic"
	w := b.workspace(tinyRuff("slow").with(rig.Files{"slow.x": "word\n"}), "ours")
	log := filepath.Join(w.dir, "slow.log") // where a confined server can write
	var config struct {
		LSP struct {
			Servers object `json:"servers"`
		} `json:"lsp"`
	}
	check(json.Unmarshal(must(os.ReadFile(b.only("ruff"))), &config))
	check(json.Unmarshal([]byte(fakels.Script{Ignore: slowMethod, Log: log}.Config(nil)), &config))
	s, sessions := b.embedded("toolkeeper", w, b.jsonFile("slow", config), 1)
	defer s.close()
	s.ask = func(ctx context.Context, _ edit) (string, error) {
		return callOn(ctx, sessions[0], "lsp_diagnostics", w.own.path)
	}
	edits := slices.Repeat(ownCycle, 50)
	b.warmUp(s, edits)

	alone, beside := &samples{name: "ours, alone"}, &samples{name: s.name}
	inTurns(b.rounds, 2, func(i int) {
		if i == 0 {
			b.turn(alone, s, edits)
			return
		}
		check(os.WriteFile(log, nil, 0o600))
		ctx, cancel := context.WithCancelCause(b.ctx)
		defer cancel(nil)
		go func() {
			_, err := callOn(ctx, sessions[0], "lsp_diagnostics", "slow.x")
			cancel(errors.Join(errors.New("the slow request ended early"), err))
		}()
		for !strings.Contains(string(must(os.ReadFile(log))), slowMethod) {
			check(context.Cause(ctx))
			time.Sleep(askAgain)
		}
		b.turn(beside, s, edits)
		check(context.Cause(ctx))
	})
	b.table.compare("call beside a slow request", "ruff, Go API", beside, alone, atMost(1.25))
}

// manySessions times the last of eight answers about eight packages, after an
// edit to what they all use.
func (b *bench) manySessions() {
	p, users := fanOut(8)
	ours := func(name string, each func([]string, asker) ([]string, error)) func() *side {
		return func() *side {
			s, sessions := b.embedded(name, b.workspace(p, name), b.only(p.server), len(users))
			s.ask = func(ctx context.Context, _ edit) (string, error) {
				return s.agreed(each(users, func(i int, file string) (string, error) { return callOn(ctx, sessions[i], "lsp_diagnostics", file) }))
			}
			return s
		}
	}
	raw := func() *side {
		s := b.rawOn(p, p.server)()
		s.raw.diagnose = func(r *rawSession, ctx context.Context, _ edit) (string, error) {
			return s.agreed(atOnce(users, func(_ int, file string) (string, error) { return r.pull(ctx, file) }))
		}
		return s
	}
	results := b.race(slices.Repeat(dependencyCycle, 2*cyclesPerTurn), ours("ours at once", atOnce), ours("ours in series", inSeries), raw)
	measure := fmt.Sprint(len(users), " sessions at once")
	b.table.compare(measure, p.name+", Go API", results[0], results[1], atMost(1))
	b.table.compare(measure, p.name+", Go API", results[0], results[2], nearRaw)
}

// agreed joins answers that must all blame the helper, or none.
func (w *workspace) agreed(answers []string, err error) (string, error) {
	for _, answer := range answers {
		if err == nil && strings.Contains(answer, w.helper) != strings.Contains(answers[0], w.helper) {
			err = fmt.Errorf("the answers disagree: %q", answers)
		}
	}
	return strings.Join(answers, "\n"), err
}

type asker func(i int, question string) (string, error)

func atOnce(questions []string, ask asker) ([]string, error) {
	answers, errs := make([]string, len(questions)), make([]error, len(questions))
	var all sync.WaitGroup
	for i, question := range questions {
		all.Go(func() { answers[i], errs[i] = ask(i, question) })
	}
	all.Wait()
	return answers, errors.Join(errs...)
}

func inSeries(questions []string, ask asker) ([]string, error) {
	answers, errs := make([]string, len(questions)), make([]error, len(questions))
	for i, question := range questions {
		answers[i], errs[i] = ask(i, question)
	}
	return answers, errors.Join(errs...)
}
