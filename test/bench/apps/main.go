//go:build linux

// Command apps measures MCP App servers under toolkeeper: what a call costs
// beside a direct one, what kills cost beside the harness's own client, and the
// memory for many servers. It exits with 1 if a goal is missed.
//
//	make harness && go run ./test/bench/apps
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/test/apps"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var calls = flag.Int("calls", 4000, "timed calls on each side")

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
	basic, err := apps.Script(stage, apps.Official["basic"])
	if err != nil {
		return err
	}
	counter, err := apps.Build(stage, "examples/counter")
	if err != nil {
		return err
	}
	return errors.Join(
		compareCalls(stage, "get-time", "node", basic, "--stdio"),
		compareCalls(stage, "show", counter, "--stdio"),
		measureMemory(stage, counter),
		compareKills(stage, counter),
	)
}

func writeConfig(stage *rig.Rig, servers ...rig.Args) (string, error) {
	text, _ := json.Marshal(rig.Args{"apps": rig.Args{"servers": servers}}) // it holds only text
	path := filepath.Join(stage.Dir, "apps.yaml")
	return path, os.WriteFile(path, text, 0o600)
}

// report prints a figure, and fails if it misses its goal.
func report(met bool, format string, args ...any) error {
	line := fmt.Sprintf(format, args...)
	fmt.Fprintln(os.Stdout, line)
	if !met {
		return errors.New("missed the goal: " + line)
	}
	return nil
}
