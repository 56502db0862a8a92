// Command ide measures IDE context in the real harness, beside a harness with no
// plugin, one with the row off and, if it is given, one with another plugin for the row.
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
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/harness"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var (
	peer   = flag.String("peer", "", `another plugin, as "dsh plugin add" takes it`)
	rounds = flag.Int("rounds", 7, "changes of each kind on each side")
)

// A side takes this many turns with no IDE, unless they hold it up for this long.
const idleTurns, idleTime = 200, 10 * time.Second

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
	plugins := []setup{{"no plugin", "", true}, {"row off", tarball, true}, {"toolkeeper", tarball, false}}
	if *peer != "" {
		plugins = append(plugins, setup{"peer", *peer, false})
	}
	var sides []*side
	for i, plugin := range plugins {
		s, err := startSide(plugin, filepath.Join(stage.Dir, fmt.Sprint("side", i)), model)
		if s != nil {
			defer s.stop()
		}
		if err != nil {
			return err
		}
		sides = append(sides, s)
	}

	var results table
	if err := withoutIDE(&results, sides); err != nil {
		return err
	}
	for round := range *rounds {
		for _, s := range sides {
			if err := withIDE(&results, s, round); err != nil {
				return err
			}
		}
	}
	results.print()
	return nil
}

func withoutIDE(results *table, sides []*side) error {
	spent := map[*side]time.Duration{}
	for round := range idleTurns {
		for _, s := range sides {
			if spent[s] > idleTime {
				continue
			}
			t, err := s.turn()
			if err != nil {
				return err
			}
			if spent[s] += t.hooks; round > 0 { // the first sets the session up
				results.add("a turn with no IDE is held up", s, t.hooks, 0)
			}
		}
	}
	return nil
}

// withIDE starts an IDE, opens a file in it and quits it, so each round after the first is a restart.
func withIDE(results *table, s *side, round int) error {
	first, second := filepath.Join(s.workspace, fmt.Sprint("first", round, ".go")), filepath.Join(s.workspace, fmt.Sprint("second", round, ".go"))
	news := func(path string) string {
		if s.blind {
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
	slices.SortStableFunc(t.rows, func(a, b *row) int { return strings.Compare(a.what, b.what) })
	for _, r := range t.rows {
		slices.Sort(r.times)
		at := func(percent int) float64 { return r.times[(len(r.times)-1)*percent/100].Seconds() * 1000 }
		fmt.Fprintf(os.Stdout, "%-33s %-11s median %8.2f ms   range %8.2f to %8.2f   n=%-3d turns missed %d\n",
			r.what, r.side, at(50), at(0), at(100), len(r.times), r.missed)
	}
}
