// Command plugin measures what the harness plugin adds to the real harness: to
// its boot, and to a call.
//
//	make harness && go run ./test/bench/plugin
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/harness"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var (
	boots = flag.Int("boots", 21, "boots on each side")
	calls = flag.Int("calls", 2000, "calls on each side")
)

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
	bare := &harness.Profile{Home: filepath.Join(stage.Dir, "bare"), Name: "headless", Model: model}
	ours := &harness.Profile{Home: filepath.Join(stage.Dir, "ours"), Name: "headless", Model: model}
	if err := errors.Join(os.Mkdir(bare.Home, 0o755), os.MkdirAll(filepath.Join(ours.Home, "empty"), 0o755)); err != nil {
		return err
	}
	if err := ours.Add(tarball); err != nil {
		return err
	}
	if err := compareBoots(bare, ours); err != nil {
		return err
	}
	return compareCalls(ours)
}

// turn runs one headless turn. Play gets each request until it answers with text.
func turn(p *harness.Profile, play func(*harness.Request)) error {
	const task = "Measure"
	requests := p.Model.Expect(task)
	var printed strings.Builder
	command := p.Command("--profile", p.Name, task)
	command.Stderr = &printed
	ended := make(chan error)
	go func() { ended <- command.Run() }()
	for {
		select {
		case request := <-requests:
			play(request)
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("the harness failed: %w\n%s", err, &printed)
			}
			return nil
		}
	}
}

// compareBoots times the harness from its start to its first request to the model.
func compareBoots(bare, ours *harness.Profile) error {
	times := map[*harness.Profile][]time.Duration{}
	var added []time.Duration
	for round := range *boots + 1 {
		for _, p := range []*harness.Profile{bare, ours} {
			began, offered := time.Now(), false
			err := turn(p, func(request *harness.Request) {
				times[p], offered = append(times[p], time.Since(began)), request.Offers("lsp_diagnostics")
				request.Say("Done")
			})
			if err != nil {
				return err
			}
			if offered != (p == ours) {
				return fmt.Errorf("the first request in %s offered the tools: %t", p.Home, offered)
			}
		}
		added = append(added, times[ours][round]-times[bare][round])
	}
	// The first round sets the profiles up.
	show("boot without the plugin", times[bare][1:])
	show("boot with it", times[ours][1:])
	show("added to boot", added[1:])
	// Other work on the machine disturbs this figure least.
	without, with := slices.Min(times[bare]), slices.Min(times[ours])
	fmt.Fprintf(os.Stdout, "%-26s %d ms without, %d ms with\n", "fastest boot", without.Milliseconds(), with.Milliseconds())
	return nil
}

// compareCalls uses a call that needs no server, a check of an empty folder. All
// of the binary's work on it is counted against the shim.
func compareCalls(ours *harness.Profile) error {
	probe := filepath.Join(rig.Checkout(), "plugin", "test", "probe.ts")
	if err := ours.Patch(fmt.Sprintf("- insert: [{id: probe, name: %q}]\n", probe)); err != nil {
		return err
	}
	var result string
	err := turn(ours, func(request *harness.Request) {
		if result = request.Result(); result == "" {
			request.Call("probe", rig.Args{"tool": "lsp_diagnostics", "arguments": rig.Args{"file_path": "empty"}, "rounds": *calls})
		} else {
			request.Say("Done")
		}
	})
	var microseconds struct{ Nothing, Tool []time.Duration }
	if err := errors.Join(err, json.Unmarshal([]byte(result), &microseconds)); err != nil {
		return fmt.Errorf("%w\nthe probe said: %.500s", err, result)
	}
	var nothing, tool, added []time.Duration
	for i, n := range microseconds.Nothing {
		n, t := n*time.Microsecond, microseconds.Tool[i]*time.Microsecond
		nothing, tool, added = append(nothing, n), append(tool, t), append(added, t-n)
	}
	show("a tool that does nothing", nothing)
	show("a call through the binary", tool)
	show("added to a call", added)
	return nil
}

func show(what string, times []time.Duration) {
	sorted := slices.Sorted(slices.Values(times))
	at := func(percent int) float64 { return sorted[len(sorted)*percent/100].Seconds() * 1000 }
	fmt.Fprintf(os.Stdout, "%-26s median %8.2f ms   quartiles %8.2f to %8.2f   n=%d\n", what, at(50), at(25), at(75), len(sorted))
}
