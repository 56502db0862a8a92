//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const (
	manyServers = 20
	maxMemoryMB = 40
)

// measureMemory counts, besides toolkeeper's own process, the pages that each
// server's guardian does not share with it. The servers themselves are left out.
func measureMemory(stage *rig.Rig, counter string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var servers []rig.Args
	for i := range manyServers {
		servers = append(servers, rig.Args{"serverName": fmt.Sprint("s", i), "command": counter, "args": []string{"--stdio"}})
	}
	config, err := writeConfig(stage, servers...)
	if err != nil {
		return err
	}
	client, err := rig.Connect(ctx, exec.Command(stage.Binary, "mcp", "--workspace", stage.Dir, "--config", config), nil)
	if err != nil {
		return err
	}
	defer client.Close()
	for i := range 10 * manyServers {
		if reply, err := client.Call(ctx, fmt.Sprintf("mcp__s%d__show", i%manyServers), nil); err != nil || reply.IsError {
			return fmt.Errorf("server %d: %w %s", i%manyServers, err, reply.Text)
		}
	}
	own, _ := rig.Inspect(client.Process.Pid)
	var guardians uint64
	for _, child := range rig.Descendants(own.PID, false) {
		if child.Parent != own.PID {
			continue
		}
		process, err := procfs.NewProc(child.PID)
		if err != nil {
			return err
		}
		pages, err := process.ProcSMapsRollup()
		if err != nil {
			return err
		}
		guardians += pages.PrivateClean + pages.PrivateDirty
	}
	const mb = 1 << 20
	return report(own.RSS < maxMemoryMB*mb, "%d servers: toolkeeper has %.1f MB resident, and their guardians %.1f MB of their own",
		manyServers, float64(own.RSS)/mb, float64(guardians)/mb)
}
