//go:build linux

// Command doctor times the quick doctor on the local scope, and the full one on
// eight slow stand-in distros beside one. The sides take turns.
//
//	go run ./test/bench/doctor
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
	"github.com/toolkeeper-dev/toolkeeper/test/wine/wslrig"
)

var (
	rounds = flag.Int("rounds", 7, "samples of each side")
	delay  = flag.Duration("delay", 2*time.Second, "how long a distro takes to start a program")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type side struct {
	name string
	args []string
	// proof stands in the report once for each place that passed.
	proof  string
	places int
	times  []time.Duration
}

func run() error {
	stage, err := rig.Enter()
	if err != nil {
		return err
	}
	defer stage.Close()
	standIn := filepath.Join(stage.Dir, "standin")
	if err := wslrig.Build("linux", standIn); err != nil {
		return err
	}
	sides := []*side{{name: "--quick, local scope", args: []string{"--quick"}, proof: "ok   The sandbox holds", places: 1}}
	for _, count := range []int{1, 8} {
		var distros []wslrig.Distro
		for i := range count {
			distros = append(distros, wslrig.Distro{Name: "Distro" + strconv.Itoa(i), Delay: *delay})
		}
		dir, err := os.MkdirTemp(stage.Dir, "wsl")
		if err != nil {
			return err
		}
		service, err := wslrig.Start(standIn, dir, wslrig.Options{Distros: distros})
		if err != nil {
			return err
		}
		defer service.Close()
		sides = append(sides, &side{
			name: fmt.Sprintf("--all, distros: %d", count), args: []string{"--all", "--wsl", service.Exe}, proof: "ok   Files can be edited", places: count,
		})
	}
	for range 1 + *rounds {
		for _, s := range sides {
			if err := s.measure(stage); err != nil {
				return err
			}
		}
	}
	return report(sides[0], sides[1], sides[2])
}

func (s *side) measure(stage *rig.Rig) error {
	command := exec.Command(stage.Binary, append([]string{"doctor", "--locale", "en"}, s.args...)...)
	command.Dir = os.Getenv("HOME")
	began := time.Now()
	out, err := command.CombinedOutput()
	s.times = append(s.times, time.Since(began))
	if passed := strings.Count(string(out), s.proof); err != nil || passed != s.places {
		return errors.Join(err, fmt.Errorf("%s: %d of %d passed:\n%s", s.name, passed, s.places, out))
	}
	return nil
}

// median leaves out the first run, which uploads the agent.
func (s *side) median() time.Duration {
	later := slices.Sorted(slices.Values(s.times[1:]))
	return later[len(later)/2]
}

func report(quick, one, eight *side) error {
	for _, s := range []*side{quick, one, eight} {
		fmt.Fprintf(os.Stdout, "%-22s median %5d ms, first run %5d ms\n", s.name, s.median().Milliseconds(), s.times[0].Milliseconds())
	}
	ratio := float64(eight.median()) / float64(one.median())
	fmt.Fprintf(os.Stdout, "eight distros take %.2f times one, with a delay of %v\n", ratio, *delay)
	if quick.median() >= time.Second || ratio > 2 {
		return errors.New("a goal is missed: the quick doctor under 1 s, and eight distros within 2 times one")
	}
	return nil
}
