package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// goal is a limit on our median, given the other side's. The zero value is none.
type goal struct {
	text  string
	limit func(theirs time.Duration) time.Duration
}

var nearRaw = goal{"≤ 1.25 × + 2 ms", func(raw time.Duration) time.Duration { return raw*5/4 + 2*time.Millisecond }}

func atMost(factor float64) goal {
	return goal{fmt.Sprintf("≤ %g ×", factor), func(theirs time.Duration) time.Duration { return time.Duration(factor * float64(theirs)) }}
}

type table struct{ io.Writer }

func (t table) row(cells ...string) { fmt.Fprintf(t, "| %s |\n", strings.Join(cells, " | ")) }

func (t table) head() {
	titles := []string{"Measure", "Project", "Ours: median / p90 ms (n)", "Wrong", "Against", "Theirs: median / p90 ms (n)", "Wrong", "Ours ÷ theirs", "Goal", "Holds"}
	t.row(titles...)
	t.row(slices.Repeat([]string{"---"}, len(titles))...)
}

// compare prints a row. The times are of right answers only.
func (t table) compare(measure, subject string, ours, theirs *samples, g goal) {
	ratio, holds := "", false
	// A floor that fails proves nothing.
	if !ours.mostlyNever() && (theirs.name != rawName || !theirs.mostlyNever()) {
		against := theirs.needs()
		if theirs.mostlyNever() {
			ratio = "< "
		}
		ratio += fmt.Sprintf("%.3g", float64(ours.median())/float64(against))
		holds = len(ours.wrong) == 0 && (g.limit == nil || ours.median() <= g.limit(against))
	}
	result := verdict(holds)
	if g.limit == nil && holds {
		result = ""
	}
	t.row(measure, subject, ours.summary(), ours.faults(), theirs.name, theirs.summary(), theirs.faults(), ratio, g.text, result)
}

func (s *samples) mostlyNever() bool { return s.never >= len(s.times) }

// needs is the median, or the bound for a side that left half the questions
// without a right answer.
func (s *samples) needs() time.Duration {
	if s.mostlyNever() {
		return answerBound
	}
	return s.median()
}

func (s *samples) summary() string {
	if len(s.times) == 0 {
		return "no right answer"
	}
	return fmt.Sprintf("%s / %s (%d)", milliseconds(s.median()), milliseconds(s.quantile(0.9)), len(s.times))
}

func milliseconds(d time.Duration) string {
	ms := d.Seconds() * 1000
	if ms >= 100 {
		return fmt.Sprintf("%.0f", ms)
	}
	return fmt.Sprintf("%.3g", ms)
}

func verdict(holds bool) string {
	if holds {
		return "yes"
	}
	return "**no**"
}

// describe prints the machine, the versions and the projects, and the table's head.
func (b *bench) describe() {
	proc := must(procfs.NewDefaultFS())
	fmt.Fprintf(b.table, "- Machine: %d × %s, %d GB, %s, load %.1f at the start\n", runtime.NumCPU(),
		processor(), *must(proc.Meminfo()).MemTotal>>20, firstLine("uname", "-sr"), must(proc.LoadAvg()).Load1)
	versions := []string{"toolkeeper " + firstLine("git", "-C", rig.Checkout(), "describe", "--always", "--dirty"), runtime.Version(), "node " + firstLine("node", "--version")}
	for _, p := range profile.All() {
		switch _, measured := recipes[p.Name]; {
		case !measured:
		case p.Install.Manual != "":
			version, _, _ := strings.Cut(firstLine(p.Command, "--version"), " (")
			versions = append(versions, version)
		default:
			versions = append(versions, p.Install.Go+strings.Join(p.Install.NPM, " with "))
		}
	}
	fmt.Fprintf(b.table, "- Versions: %s\n", strings.Join(append(versions, cclspPackage, lsmcpPackage), ", "))
	for _, p := range b.projects {
		if p.published() == "" {
			continue
		}
		files, lines := 0, 0
		for name, content := range must(rig.Snapshot(b.workspace(p, "ours").dir)) {
			if filepath.Ext(name) == filepath.Ext(p.own.path) {
				files, lines = files+1, lines+strings.Count(content, "\n")
			}
		}
		fmt.Fprintf(b.table, "- %s: %s, %d lines in %d files; edits to %s and %s\n", p.name, p.published(), lines, files, p.own.path, p.dependency.path)
	}
	fmt.Fprintf(b.table, "- Rounds: %d; \"never right\" means not within %s of the edit\n\n", b.rounds, answerBound)
	b.table.head()
}

// processor reads the model's name itself, since procfs's reader builds only for Linux.
func processor() string {
	_, rest, named := strings.Cut(string(must(os.ReadFile("/proc/cpuinfo"))), "model name\t: ")
	if !named {
		return runtime.GOARCH
	}
	name, _, _ := strings.Cut(rest, "\n")
	return name
}

func firstLine(name string, args ...string) string {
	out, err := exec.Command(name, args...).Output()
	if err != nil {
		return "(no " + name + ")"
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return line
}
