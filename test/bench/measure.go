package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const (
	// answerBound is how long a side is asked again. A call under way may finish.
	answerBound = 4 * time.Second
	callLimit   = 2 * time.Minute
	askAgain    = 10 * time.Millisecond
)

// samples are one side's times to a right answer, and its faults.
type samples struct {
	name  string
	times []time.Duration
	wrong map[string]int
	// never counts the questions that got no right answer within the bound.
	never int
}

func (s *samples) quantile(q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(s.times))
	at := q * float64(len(sorted)-1)
	below := int(at)
	return sorted[below] + time.Duration((at-float64(below))*float64(sorted[min(below+1, len(sorted)-1)]-sorted[below]))
}

func (s *samples) median() time.Duration { return s.quantile(0.5) }

func (s *samples) fault(kind, answer string, err error) {
	if s.wrong == nil {
		s.wrong = map[string]int{}
	}
	if s.wrong[kind]++; s.wrong[kind] == 1 {
		if err != nil {
			answer = err.Error()
		}
		fmt.Fprintf(os.Stderr, "(%s, %s: %.200q)\n", s.name, kind, answer)
	}
}

func (s *samples) faults() string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(s.wrong)) {
		parts = append(parts, fmt.Sprint(s.wrong[kind], " ", kind))
	}
	if s.never > 0 {
		parts = append(parts, fmt.Sprint(s.never, " never right"))
	}
	if parts == nil {
		return "0"
	}
	return strings.Join(parts, ", ")
}

// untilRight asks a side until it answers rightly, and records the time since began.
func (b *bench) untilRight(into *samples, s *side, e edit, began time.Time) bool {
	ctx, cancel := context.WithTimeout(b.ctx, callLimit)
	defer cancel()
	for news, first := e, true; ; news, first = (edit{}), false {
		answer, err := s.ask(ctx, news)
		took := time.Since(began)
		check(b.ctx.Err())
		fault := s.judge(e, answer, err)
		if fault == "" {
			into.times = append(into.times, took)
			return true
		}
		if first {
			into.fault(fault, answer, err)
		}
		if took > answerBound {
			into.never++
			return false
		}
		time.Sleep(askAgain)
	}
}

// turn makes some edits, timing the answer to each.
func (b *bench) turn(into *samples, s *side, edits []kind) {
	seen := true
	for _, k := range edits {
		if e := b.edit(s.workspace, k); k.breaks || seen {
			seen = b.untilRight(into, s, e, time.Now())
		}
	}
}

// warmUp has a side load its project, make some edits and come to rest, untimed.
func (b *bench) warmUp(s *side, edits []kind) {
	ignored := &samples{name: s.name + ", warming up"}
	b.untilRight(ignored, s, edit{}, time.Now())
	b.turn(ignored, s, edits)
	b.settle(s.server)
}

// race gives each side an untimed turn and then its timed ones, and closes them.
func (b *bench) race(edits []kind, starts ...func() *side) (results []*samples) {
	var sides []*side
	for _, start := range starts {
		s := start()
		defer s.close()
		sides, results = append(sides, s), append(results, &samples{name: s.name})
		b.warmUp(s, edits)
	}
	inTurns(b.rounds, len(sides), func(i int) {
		b.turn(results[i], sides[i], edits)
		b.settle(sides[i].server)
	})
	return results
}

// inTurns starts each round with the next side.
func inTurns(rounds, sides int, turn func(side int)) {
	for round := range rounds {
		for i := range sides {
			turn((round + i) % sides)
		}
	}
}

// settle returns once a server's timers have fired and every process of the
// benchmark is idle, or has been busy for so long that it may never be.
func (b *bench) settle(server string) {
	const window, idleTicks, limit = 80 * time.Millisecond, 1, 30 * time.Second
	time.Sleep(recipes[server].lastTimer)
	for before, began := cpuTicks(), time.Now(); time.Since(began) < limit; {
		time.Sleep(window)
		check(b.ctx.Err())
		now := cpuTicks()
		if now >= before && now-before <= idleTicks {
			return
		}
		before = now
	}
}

func cpuTicks() (ticks uint) {
	for _, process := range rig.Descendants(os.Getpid(), false) {
		if p, err := procfs.NewProc(process.PID); err == nil {
			stat, _ := p.Stat()
			ticks += stat.UTime + stat.STime + uint(stat.CUTime+stat.CSTime)
		}
	}
	return ticks
}

// kill sends SIGKILL to a process that the benchmark started.
func kill(p rig.Process) {
	if handle, err := os.FindProcess(p.PID); err == nil {
		if p.Alive() {
			_ = handle.Kill()
		}
		_ = handle.Release()
	}
}

// end kills the processes, and waits until they are gone.
func end(processes []rig.Process) {
	for _, p := range processes {
		kill(p)
	}
	for slices.ContainsFunc(processes, rig.Process.Alive) {
		time.Sleep(time.Millisecond)
	}
}
