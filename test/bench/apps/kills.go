//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/test/harness"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const (
	pacedCalls = 1000
	kills      = 10
	gapMs      = 10
)

// compareKills runs both clients in one real harness, each with a counter of its own.
func compareKills(stage *rig.Rig, counter string) error {
	tarball, err := harness.Pack(stage)
	if err != nil {
		return err
	}
	p := &harness.Profile{Home: filepath.Join(stage.Dir, "harness"), Name: "headless", Model: harness.NewModel()}
	defer p.Model.Close()
	pidFile := func(name string) string { return filepath.Join(stage.Dir, name+".pid") }
	server := func(name string) rig.Args {
		return rig.Args{"serverName": name, "transport": "stdio", "command": "sh", "args": []string{"-c", `echo $$ >"$0"; exec "$1" --stdio`, pidFile(name), counter}}
	}
	patch, _ := json.Marshal([]rig.Args{ // it holds only text
		{"id": "mcp-apps", "config": rig.Args{"servers": []rig.Args{server("toolkeeper")}}},
		{"insert": []rig.Args{
			{"id": "stock", "name": "@deepseek-ai/dsh-mcp-client", "config": server("stock")},
			{"id": "killer", "name": filepath.Join(rig.Checkout(), "plugin", "test", "killer.ts")},
		}},
	})
	if err := errors.Join(os.Mkdir(p.Home, 0o755), p.Add(tarball), p.Patch(string(patch))); err != nil {
		return err
	}

	requests := p.Model.Expect("Measure")
	var printed strings.Builder
	command := p.Command("--profile", p.Name, "Measure")
	command.Stderr = &printed
	ended := make(chan error, 1)
	go func() { ended <- command.Run() }()
	var missed error
	sides := []string{"toolkeeper", "stock"}
	for step := 0; ; step++ {
		select {
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("the harness failed: %w\n%s", err, &printed)
			}
			return missed
		case request := <-requests:
			if step > 0 {
				missed = errors.Join(missed, reportKills(sides[step-1], request.Result()))
			}
			if step == len(sides) {
				request.Say("Done")
				continue
			}
			request.Call("killer", rig.Args{"tool": "mcp__" + sides[step] + "__show", "pidFile": pidFile(sides[step]), "calls": pacedCalls, "kills": kills, "gapMs": gapMs})
		}
	}
}

func reportKills(side, result string) error {
	var got struct {
		Failed, Kills int
		SlowestMs     float64
	}
	if err := json.Unmarshal([]byte(result), &got); err != nil {
		return fmt.Errorf("the killer said: %.500s", result)
	}
	return report(side == "stock" || got.Failed == 0 && got.Kills == kills,
		"%-10s %d of %d calls failed across %d kills; the slowest took %.0f ms", side, got.Failed, pacedCalls, got.Kills, got.SlowestMs)
}
