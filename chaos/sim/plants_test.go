package sim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/chaos"
	"github.com/toolkeeper-dev/toolkeeper/chaos/plant"
	"github.com/toolkeeper-dev/toolkeeper/test/insist"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// bug is planted in one of the supervisor's files: after is put behind the text at.
// BUG in it is true only in the run that looks for this bug, so one build serves them all.
type bug struct{ name, breaks, file, at, after string }

var bugs = []bug{
	{"a shutdown overruns its deadline", chaos.EndsOnce, "branch.go", "case killAll:", "if BUG { break }"},
	{"a caller waits for a cancelled handler", chaos.EndsOnce, "call.go", "branch.Send(withdrawn{c})", "; if BUG { select { case <-c.reply: case <-time.After(time.Minute): } }"},
	{"a dying child's answer is believed", chaos.Truthful, "pending.go", "m.err != nil || c.replayable()", "&& !BUG"},
	{"a dying child's write is not told", chaos.Truthful, "pending.go", "if m.err != nil ||", "BUG ||"},
	{"an answer goes to every caller", chaos.Separate, "pending.go", "c.send(m.value, m.err)", "; for other := range run.inFlight { if BUG { other.send(m.value, m.err) } }"},
	{"reads are not replayed", chaos.WaitsThrough, "call.go", "bool { return", " !BUG &&"},
	{"last replays run together", chaos.WaitsThrough, "pending.go", ".replays || c.replays == maxReplays", "&& !BUG"},
	{"writes are replayed", chaos.WritesWhole, "call.go", "&& !c.forbidden.Load()", "|| BUG"},
	{"ForbidReplay is ignored", chaos.RunsOnce, "call.go", ".(*call); ok", "&& !BUG"},
	{"a child is reaped before it has gone", chaos.OneProcess, "generation.go", "if g.told && g.running == 0", "|| g.told && BUG"},
	{"there is no backoff", chaos.InBudget, "policy.go", "if n <= 1", "|| BUG"},
	{"a failed child is started by each call", chaos.InBudget, "slot.go", "if !s.due(s.notBefore)", "&& !(BUG && s.state == stateFailed)"},
	{"a poison request is replayed without end", chaos.InBudget, "pending.go", "case suspect && c.replays == maxReplays", "&& !BUG"},
	{"a warm-up's progress is no sign of life", chaos.InBudget, "health.go", "s.due(run.livedAt().Add(p.ColdAfter))", "|| BUG && s.state != stateReady && s.due(run.startedAt.Add(p.ColdAfter))"},
	{"a busy child is evicted", chaos.Undisturbed, "capacity.go", "run.slot.pending() == 0", "|| BUG"},
	{"a crash stops the siblings", chaos.Undisturbed, "branch.go", "m.from.slot.onExit(m.err)", "; for _, run := range b.live { if BUG { run.slot.stop(reasonCrash, errShutDown()) } }"},
	{"a cold child is left alone", chaos.Recovers, "health.go", "if s.state != stateReady", "&& !BUG"},
	{"a child that answers only pings is left alone", chaos.Recovers, "health.go", "len(run.stalled) >= maxStalled", "&& !BUG"},
	{"a failed child is never tried again", chaos.Recovers, "pending.go", "s.branch.now.Before(s.notBefore)", "|| BUG && s.state == stateFailed"},
	{"leases are never released", chaos.LeavesNothing, "slot.go", "; !held", "|| BUG"},
	{"a dropped ping leaves a goroutine", chaos.LeavesNothing, "health.go", "run.ping.cancel()", "; if BUG { go func() { select {} }() }"},
	{"a dead generation's progress is passed on", oneGeneration, "branch.go", "case progressed:", "for _, c := range m.from.slot.waiting { if BUG { c.progress.put(m.from.link.currentProgress()) } }"},
	{"calls reach a child that is starting", oneGeneration, "pending.go", "if s.state == stateStarting", "&& !BUG"},
	{"MaxLive is one too many", withinLimits, "capacity.go", "len(b.live) < b.kind.MaxLive", "|| BUG && len(b.live) == b.kind.MaxLive"},
	{"MaxPending is ignored", withinLimits, "pending.go", "s.pending() >= s.policy.MaxPending", "&& !BUG"},
	{"a child without a lease does not linger", staysUp, "slot.go", "s.due(latest(s.usedAt, s.releasedAt).Add(s.policy.Linger))", "|| BUG && len(s.leases) == 0"},
}

const bugVariable = "TOOLKEEPER_TEST_PLANT"

func TestEachPlantedBugBreaksItsInvariant(t *testing.T) {
	dir := t.TempDir()
	binary := buildWithBugs(t, dir)
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			run := exec.CommandContext(t.Context(), binary, "-test.run=TestSeeds", "-test.timeout=20m", "-seeds=5000", "-only="+b.breaks)
			run.Env = append(os.Environ(), bugVariable+"="+b.name, "TMPDIR="+dir)
			out, _ := run.CombinedOutput() // it is to fail
			if !strings.Contains(string(out), b.breaks+": ") {
				t.Fatalf("it was not caught:\n%.3000s", out)
			}
		})
	}
}

func buildWithBugs(t *testing.T, dir string) (binary string) {
	checkout, err := filepath.Abs("../..")
	insist.NoError(t, err)
	var planted []plant.Bug
	for _, b := range bugs {
		added := strings.ReplaceAll(b.after, "BUG", fmt.Sprintf("(planted == %q)", b.name))
		planted = append(planted, plant.Bug{Name: b.name, File: "supervisor/" + b.file, Sound: b.at, Broken: b.at + added})
	}
	const clause = "package supervisor"
	chooser := plant.Bug{File: "supervisor/doc.go", Sound: clause, Broken: fmt.Sprintf(`%s; import "os"; var planted = os.Getenv(%q)`, clause, bugVariable)}
	overlay, err := chooser.Overlay(checkout, dir, planted...)
	insist.NoError(t, err)
	binary = filepath.Join(dir, "planted.exe")
	// These are the settings of the other tests' binary, whose compiled packages then serve.
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", overlay, "-o", binary)
	build.Env = append(os.Environ(), rig.Static()...)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the bugs do not build: %v\n%s", err, out)
	}
	return binary
}
