//go:build unix

package edit

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const victimRoot = "TOOLKEEPER_TEST_VICTIM_ROOT"

// runVictim commits the plan in root, and halts before the step that its argument numbers.
func runVictim(root string) {
	step, stepErr := strconv.Atoi(os.Args[1])
	wire, readErr := os.ReadFile(filepath.Join(root, "plan"))
	var plan messages.EditPlan
	journal := Journal{Dir: filepath.Join(root, "journal"), beforeStep: atStep(step, func() error {
		_, writeErr := os.Stdout.WriteString("halted\n")
		_, readErr := io.ReadAll(os.Stdin)
		return errors.Join(writeErr, readErr)
	})}
	caller := &messages.Caller{Workspace: filepath.Join(root, "workspace")}
	if err := errors.Join(stepErr, readErr, proto.Unmarshal(wire, &plan), journal.Commit(context.Background(), &plan, caller)); err != nil {
		panic(err)
	}
}

// haltAt has another process commit the draft as far as step, and returns what SIGKILLs it.
func (f *fixture) haltAt(step int) (kill func()) {
	wire, err := proto.Marshal(f.Plan())
	f.must(errors.Join(err, os.WriteFile(f.path("../plan"), wire, 0o600)))
	victim := exec.CommandContext(f.t.Context(), os.Args[0], strconv.Itoa(step))
	victim.Env, victim.Stderr = []string{victimRoot + "=" + f.path(".."), "HOME=" + f.path("..")}, os.Stderr
	_, inErr := victim.StdinPipe()
	stdout, outErr := victim.StdoutPipe()
	f.must(errors.Join(inErr, outErr, victim.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	f.must(err)
	return func() {
		f.must(victim.Process.Kill())
		if err := victim.Wait(); err == nil {
			f.t.Fatal("the victim outlived SIGKILL")
		}
	}
}

// allPlaced is the step at which every rename is done, and none is yet final.
func allPlaced(t tester) int { return slices.Index(manyFiles.steps(t), "enter "+string(phaseTidy)) }

func TestSIGKILLAtAnyStepTearsNoFileAndIsRecovered(t *testing.T) {
	eachStep(t, func(t *testing.T, s scenario, step int) {
		f := s.draft(t)
		f.haltAt(step)()
		for name, content := range f.onDisk() {
			if !strings.HasPrefix(filepath.Base(name), ".toolkeeper-") && content != s.before[name] && content != s.after[name] {
				t.Fatalf("%s is torn: %q", name, content)
			}
		}
		f.must(f.journal.Recover())
		if maps.Equal(f.onDisk(), s.after) {
			f.expect(s.after)
		} else {
			f.expect(s.before)
		}
	})
}

func TestRecoveryMayItselfBeCutShort(t *testing.T) {
	last := allPlaced(t)
	for step, interrupted := 0, true; interrupted; step++ {
		f := manyFiles.draft(t)
		f.haltAt(last)()
		interrupted = false
		f.journal.beforeStep = atStep(step, func() error {
			interrupted = true
			return errInjected
		})
		if err := f.journal.Recover(); err != nil {
			f.refused(err, messages.FSIOError, errInjected.Error())
			f.must(f.journal.Recover())
		}
		f.expect(manyFiles.before)
	}
}

func TestRecoveryLeavesLaterChangesAndKeepsTheOriginals(t *testing.T) {
	f := manyFiles.draft(t)
	f.haltAt(allPlaced(t))()
	later := files{"edited": "mine", "doomed/in": "mine too", "renamed/file": "also mine", "old/link": "not a link"}
	f.write(later)
	f.must(f.journal.Recover())
	want := manyFiles.before.with("renamed", folder)
	maps.Copy(want, later)
	f.expect(want)
	for name, original := range map[string]string{"edited": "e", "in": "i"} {
		kept, err := filepath.Glob(filepath.Join(f.journal.Dir, "original-*", name))
		if len(kept) != 1 || !strings.Contains(f.log.String(), kept[0]) {
			t.Fatalf("%s is kept at %v, %v; log: %s", name, kept, err, &f.log)
		}
		if content, err := os.ReadFile(kept[0]); string(content) != original {
			t.Errorf("%s is kept as %q, %v", name, content, err)
		}
	}
	if !strings.Contains(f.log.String(), `"path":"`+f.path("renamed/file")) {
		t.Errorf("the log misses a file that was left: %s", &f.log)
	}
}

func TestALiveCommitIsLeftAloneAndADeadOneIsUndoneByTheNext(t *testing.T) {
	f := manyFiles.draft(t)
	kill := f.haltAt(allPlaced(t))
	halted := f.onDisk()
	f.must(f.journal.Recover())
	if !maps.Equal(f.onDisk(), halted) {
		t.Error("recovery touched a live commit")
	}
	next := make(chan error)
	plan := f.Plan()
	go func() { next <- f.journal.Commit(t.Context(), plan, f.caller) }()
	kill()
	f.must(<-next)
	f.expect(manyFiles.after)
}

func TestAFailedUndoSaysSoAndIsFinishedLater(t *testing.T) {
	f := manyFiles.draft(t)
	failCommit, failUndo := failOnce("replace"), failOnce("restore")
	f.journal.beforeStep = func(step string) error { return errors.Join(failCommit(step), failUndo(step)) }
	f.refused(f.commit(), messages.OutcomeUnknown, "the next edit or start recovers")
	f.must(f.journal.Recover())
	f.expect(manyFiles.before)
}

func TestOnlyRecordsOfThisVersionAreTouched(t *testing.T) {
	f := newFixture(t, nil)
	f.must(f.journal.Recover())
	if _, err := os.Stat(f.journal.Dir); err == nil {
		t.Error("recovering nothing made the journal's folder")
	}
	f.write(files{
		"../journal/newer.place": "toolkeeper edit journal, version 10\n", "../journal/damaged.place": recordHeader + "\xff",
		"../journal/empty.tidy": "", "../journal/cut.tidy": recordHeader + "\x0a\x20",
	})
	f.refused(f.journal.Recover(), messages.FSIOError, "damaged.place")
	records, err := f.journal.records()
	if !slices.Equal(records, []string{"damaged.place", "newer.place"}) || !strings.Contains(f.log.String(), "unknown version") {
		t.Fatalf("left %v, %v; log: %s", records, err, &f.log)
	}
}
