//go:build linux

package main

import (
	"context"
	"os/exec"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const (
	maxCallRatio = 1.3
	warmUpCalls  = 1000
	// The sides take turns in runs of this many calls, so that both meet the same load.
	runLength = 20
)

// compareCalls gives each side a process of the same server, and the same version of the protocol.
func compareCalls(stage *rig.Rig, tool, command string, args ...string) error {
	ctx := context.Background()
	transport := &mcp.CommandTransport{Command: exec.Command(command, args...)}
	direct, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if err != nil {
		return err
	}
	defer direct.Close()
	config, err := writeConfig(stage, rig.Args{"serverName": "app", "command": command, "args": args})
	if err != nil {
		return err
	}
	keeper, err := toolkeeper.New(toolkeeper.Options{ConfigFile: config})
	if err != nil {
		return err
	}
	defer keeper.Close(ctx)
	session, err := keeper.Session(toolkeeper.SessionOptions{Workspace: stage.Dir, Brief: true})
	if err != nil {
		return err
	}

	sides := []func() error{
		func() error { _, err := direct.CallTool(ctx, &mcp.CallToolParams{Name: tool}); return err },
		func() error { _, err := session.Call(ctx, "mcp__app__"+tool, nil); return err },
	}
	var times [2][]time.Duration
	for i := range 2 * (warmUpCalls + *calls) {
		side, began := i/runLength%2, time.Now()
		if err := sides[side](); err != nil {
			return err
		}
		if i >= 2*warmUpCalls {
			times[side] = append(times[side], time.Since(began))
		}
	}
	alone, ours := median(times[0]), median(times[1])
	ratio := ours.Seconds() / alone.Seconds()
	return report(ratio <= maxCallRatio, "%-9s go-sdk alone %d µs, through toolkeeper %d µs: %.2fx (medians of %d)",
		tool, alone.Microseconds(), ours.Microseconds(), ratio, *calls)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
