package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// cyclesPerTurn spreads the cost of settling over more samples.
const cyclesPerTurn = 3

// warm times edit to diagnostics on running servers.
func (b *bench) warm() {
	for _, p := range b.projects {
		servers := []string{p.server}
		if p.server == "vtsls" {
			servers = append(servers, "typescript")
		}
		// The peers use this server for TypeScript.
		if p.server == "vtsls" && p.published() != "" {
			servers = append(servers, typescriptLanguageServer)
		}
		for _, server := range servers {
			b.warmOn(p, server)
		}
	}
}

func (b *bench) warmOn(p *project, server string) {
	sides := []func() *side{b.oursOn(p, server), b.rawOn(p, server)}
	if server == "gopls" {
		sides = append(sides, b.goplsMCP(p, p.own.path))
	}
	results := b.race(slices.Repeat(p.cycle(), cyclesPerTurn), sides...)
	ours, raw := results[0], results[1]
	row := func(theirs *samples, g goal) {
		b.table.compare("edit → diagnostics", subject(p, server), ours, theirs, g)
	}
	row(raw, nearRaw)
	if server == "gopls" {
		row(results[2], atMost(0.5))
	}
	if b.slowPeers && p.published() != "" && (server == "gopls" || server == typescriptLanguageServer) {
		for _, start := range []func(*project, string) *side{b.cclsp, b.lsmcp} {
			peer := b.oneCycle(start(p, server))
			if !raw.mostlyNever() && nearRaw.limit(raw.median()) > peer.needs()/10 {
				row(peer, goal{"no room for 0.1 ×, so raw's goal", func(time.Duration) time.Duration { return nearRaw.limit(raw.median()) }})
			} else {
				row(peer, atMost(0.1))
			}
		}
	}
}

// oneCycle times a slow peer, once its server has loaded the project, and closes it.
func (b *bench) oneCycle(s *side) *samples {
	defer s.close()
	b.warmUp(s, nil)
	result := &samples{name: s.name}
	b.turn(result, s, s.cycle())
	return result
}

func subject(p *project, server string) string {
	switch server {
	case p.name:
		return server
	case "typescript":
		server = "TypeScript 7"
	}
	return p.name + ", " + server
}

// session times the check with no path, which must find for itself the package
// that an edit to a dependency breaks.
func (b *bench) session() {
	for _, p := range b.projects {
		if p.server == "gopls" {
			ours := func() *side { return b.ours(b.workspace(p, "ours"), p.server, b.only(p.server), rig.Args{}) }
			results := b.race(slices.Repeat(dependencyCycle, cyclesPerTurn), ours, b.goplsMCP(p, p.dependency.path))
			b.table.compare("edit → check with no path", subject(p, p.server), results[0], results[1], atMost(1))
		}
	}
}

// scale compares what we add to a call in a small and in a huge workspace. Ruff
// reads one file, so its own cost is small and the same in both.
func (b *bench) scale() {
	small, huge := crowded(500, 0), crowded(5_000, 45_000)
	results := b.race(slices.Repeat(ownCycle, 50), b.oursOn(small, "ruff"), b.rawOn(small, "ruff"), b.oursOn(huge, "ruff"), b.rawOn(huge, "ruff"))
	b.table.compare("edit → diagnostics", subject(small, "ruff"), results[0], results[1], nearRaw)
	b.table.compare("edit → diagnostics", subject(huge, "ruff"), results[2], results[3], nearRaw)
	b.table.compare("our overhead (minus raw)", subject(huge, "ruff"), overhead(huge, results[2], results[3]), overhead(small, results[0], results[1]), atMost(1.5))
}

func overhead(p *project, ours, raw *samples) *samples {
	if raw.mostlyNever() {
		check(fmt.Errorf("the raw client got no answers among %s", p.name))
	}
	extra, floor := &samples{name: "ours, " + p.name, wrong: ours.wrong, never: ours.never}, raw.median()
	for _, took := range ours.times {
		extra.times = append(extra.times, took-floor)
	}
	return extra
}

// memory reads the resident size of toolkeeper's own process.
func (b *bench) memory() {
	const calls, idleLimit = 1000, 25e6
	s := b.oursOn(tinyRuff("memory"), "ruff")()
	defer s.close()
	resident := func() (float64, string) {
		b.settle(s.server)
		process, alive := rig.Inspect(s.mcp.Process.Pid)
		if !alive {
			check(errors.New("toolkeeper has exited"))
		}
		return float64(process.RSS), fmt.Sprintf("%.1f MB", float64(process.RSS)/1e6)
	}
	must(s.mcp.ListTools(b.ctx, nil))
	size, text := resident()
	b.table.row("memory, idle with no server", "", text, "", "", "", "", "", "< 25 MB", verdict(size < idleLimit))
	result := &samples{name: s.name}
	b.turn(result, s, slices.Repeat(ownCycle, calls/len(ownCycle)))
	_, text = resident()
	b.table.row(fmt.Sprint("memory after ", calls, " calls"), "ruff", text, result.faults(), "", "", "", "", "", "")
}
