// Command bench times toolkeeper beside a raw LSP client, which is the floor,
// and beside its peers, and prints a Markdown table. It runs on Linux only.
//
// # Method
//
// A side is one way to get an answer. Each has its own processes and its own
// copy of the project, so that no watcher or server does another's work.
//
// Edits come in cycles of four: break the file, mend it, break a file that it
// depends on, mend that. The clock runs from the end of the write to the first
// right answer. A side that answers wrongly is asked again until a bound has
// passed, and its first answer is counted as wrong. If it never sees a break,
// the mending is not timed, since its "clean" would be right by accident.
//
// Sides take turns, in an order that rotates each round. Within a turn edits
// follow each other at once, so a side meets its own background work and nobody
// else's: after a turn the benchmark outwaits the server's timers, such as the
// second phase of gopls's diagnostics, and then waits for all processes to idle.
//
// Every edit holds a number that no other side, round or run has used, so no
// cache can know its answer. All sides share gopls's disk cache for what they do
// not edit, and each has an untimed turn first, so none pays to fill it. A cold
// start is thus a new process with warm disk caches.
//
// cclsp and lsmcp take seconds for each answer. They get one cycle, after the
// others, on the real projects only.
//
// A goal is judged on medians, and fails if toolkeeper gave a wrong answer. The
// exit status says only whether the benchmark ran.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/fakels"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// bench is one run.
type bench struct {
	*rig.Rig
	ctx       context.Context
	rounds    int
	slowPeers bool
	projects  []*project
	table     table
	// serial is the number in the latest edit.
	serial int64
	copies map[string]*workspace
}

var scenarios = []struct {
	name string
	run  func(*bench)
}{
	{"warm", (*bench).warm},
	{"session", (*bench).session},
	{"cold", (*bench).cold},
	{"scale", (*bench).scale},
	{"concurrency", (*bench).concurrency},
	{"memory", (*bench).memory},
	{"tools", (*bench).tools},
}

func main() {
	fakels.RunIfAsked()
	var scenarioNames, projectNames []string
	for _, s := range scenarios {
		scenarioNames = append(scenarioNames, s.name)
	}
	for _, p := range projects {
		projectNames = append(projectNames, p.name)
	}
	chosenScenarios, chosenProjects := choice("scenarios", scenarioNames), choice("projects", projectNames)
	b := &bench{table: table{os.Stdout}, serial: time.Now().UnixMicro(), copies: map[string]*workspace{}}
	flag.IntVar(&b.rounds, "rounds", 3, "timed turns for each side")
	flag.BoolVar(&b.slowPeers, "slow-peers", true, "include cclsp and lsmcp in the warm scenario")
	flag.Parse()
	if err := b.run(*chosenScenarios, *chosenProjects); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// choice defines a flag that picks some of the names.
func choice(name string, all []string) *[]string {
	chosen := all
	flag.Func(name, "some of "+strings.Join(all, ",")+" (default all)", func(value string) error {
		chosen = strings.Split(value, ",")
		for _, one := range chosen {
			if !slices.Contains(all, one) {
				return fmt.Errorf("there is no %q", one)
			}
		}
		return nil
	})
	return &chosen
}

func (b *bench) run(chosenScenarios, chosenProjects []string) error {
	if runtime.GOOS != "linux" {
		return errors.New("it reads /proc, so it runs on Linux only")
	}
	if b.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	stage, err := rig.Enter()
	if err != nil {
		return err
	}
	defer stage.Close()

	b.Rig, b.ctx = stage, ctx
	b.projects = slices.DeleteFunc(slices.Clone(projects), func(p *project) bool { return !slices.Contains(chosenProjects, p.name) })
	if err := attempt(b.describe); err != nil {
		return err
	}
	for _, s := range scenarios {
		if began := time.Now(); slices.Contains(chosenScenarios, s.name) && ctx.Err() == nil {
			if failed := attempt(func() { s.run(b) }); failed != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failed))
			}
			fmt.Fprintf(os.Stderr, "(%s took %s)\n", s.name, time.Since(began).Round(time.Second))
		}
	}
	return err
}

// abort unwinds a scenario that cannot go on, closing its sides on the way.
type abort struct{ error }

func attempt(step func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	step()
	return nil
}

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
