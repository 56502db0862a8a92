// Command ide measures IDE context in the real harness, beside a harness with no
// plugin and, if one is given, with another plugin for the row ide-context.
//
//	make harness && go run ./test/bench/ide [-peer file:PATH]
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/harness"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var (
	peer   = flag.String("peer", "", `another plugin, as "dsh plugin add" takes it`)
	rounds = flag.Int("rounds", 7, "changes of each kind on each side")
)

// idleTurns are taken in each round by a side that is quick about them.
const idleTurns = 15

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	stage, err := rig.Enter()
	if err != nil {
		return err
	}
	defer stage.Close()
	tarball, err := harness.Pack(stage)
	if err != nil {
		return err
	}
	model := harness.NewModel()
	defer model.Close()
	plugins := [][2]string{{"no plugin", ""}, {"toolkeeper", tarball}}
	if *peer != "" {
		plugins = append(plugins, [2]string{"peer", *peer})
	}
	var sides []*side
	for i, plugin := range plugins {
		s, err := startSide(plugin[0], filepath.Join(stage.Dir, fmt.Sprint("side", i)), plugin[1], model)
		if s != nil {
			defer s.stop()
		}
		if err != nil {
			return err
		}
		sides = append(sides, s)
	}

	var results table
	for _, measure := range []func(*table, *side, int) error{withoutIDE, withIDE} {
		for round := range *rounds {
			for _, s := range sides {
				if err := measure(&results, s, round); err != nil {
					return err
				}
			}
		}
	}
	results.print()
	return nil
}

func withoutIDE(results *table, s *side, round int) error {
	for i, began := 0, time.Now(); i < idleTurns && time.Since(began) < time.Second; i++ {
		t, err := s.turn()
		if err != nil {
			return err
		}
		if round > 0 { // the first warms the harness up
			results.add("a turn with no IDE is held up", s, t.hooks, 0)
		}
	}
	return nil
}

// withIDE starts an IDE, opens a file in it and quits it, so each round after the first is a restart.
func withIDE(results *table, s *side, round int) error {
	first, second := filepath.Join(s.workspace, fmt.Sprint("first", round, ".go")), filepath.Join(s.workspace, fmt.Sprint("second", round, ".go"))
	news := func(path string) string {
		if s.name == "no plugin" {
			return "" // the floor: any turn will do
		}
		return "- " + path
	}
	pause := func() { time.Sleep(rand.N(time.Second)) } // to fall anywhere in a poll's period

	pause()
	ide, err := fakeide.Start(fakeide.Options{Dialect: fakeide.VSCode, LockDir: s.lockDir, Folders: []string{s.workspace}, Open: []string{first}})
	if err != nil {
		return err
	}
	defer ide.Close()
	began := time.Now()
	ide.Select(first, 0, 0, 0, 7, "package")
	took, missed, err := s.await(news(first), began)
	if err != nil {
		return err
	}
	results.add("from a new IDE to the model", s, took, missed)

	pause()
	ide.SetOpen(first, second)
	if took, missed, err = s.await(news(second), time.Now()); err != nil {
		return err
	}
	results.add("from an opened file to the model", s, took, missed)

	t, err := s.turn()
	results.add("a turn with an IDE is held up", s, t.hooks, 0)
	return err
}

type row struct {
	what, side string
	times      []time.Duration
	missed     int
}

type table struct{ rows []*row }

func (t *table) add(what string, s *side, took time.Duration, missed int) {
	i := slices.IndexFunc(t.rows, func(r *row) bool { return r.what == what && r.side == s.name })
	if i < 0 {
		i, t.rows = len(t.rows), append(t.rows, &row{what: what, side: s.name})
	}
	t.rows[i].times, t.rows[i].missed = append(t.rows[i].times, took), t.rows[i].missed+missed
}

func (t *table) print() {
	for _, r := range t.rows {
		slices.Sort(r.times)
		at := func(percent int) float64 { return r.times[(len(r.times)-1)*percent/100].Seconds() * 1000 }
		fmt.Fprintf(os.Stdout, "%-33s %-11s median %8.2f ms   range %8.2f to %8.2f   n=%-3d turns missed %d\n",
			r.what, r.side, at(50), at(0), at(100), len(r.times), r.missed)
	}
}
