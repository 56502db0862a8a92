//go:build unix

package edit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestTheModeDecidesWhatIsWritten(t *testing.T) {
	const readOnly, write, full = messages.Mode_MODE_READ_ONLY, messages.Mode_MODE_UNSPECIFIED, messages.Mode_MODE_DANGER_FULL_ACCESS
	for _, c := range []struct {
		mode         messages.Mode
		name, denial string
	}{
		{write, "a", ""}, {write, ".github/a", ""}, {full, "out/a", ""},
		{readOnly, "a", "read-only"},
		{write, "../outside/a", "outside the workspace"},
		{write, "out/a", "outside the workspace"},
		{write, "dangling", "outside the workspace"},
		{write, "hooks/a", "in .git"}, {write, "sub/.GIT/a", "in .git"}, {full, ".git/a", "in .git"},
	} {
		f := newFixture(t, files{
			"../outside": folder, "out": link + "../outside", "dangling": link + "../outside/a",
			".git/hooks": folder, "hooks": link + ".git/hooks",
		})
		f.caller.Mode = c.mode
		f.must(f.create(c.name))
		if c.denial == "" {
			f.must(f.commit())
			f.info(c.name)
			continue
		}
		f.refused(f.commit(), messages.FSSandboxDenied, c.denial)
		if _, err := os.Stat(f.path(c.name)); err == nil {
			t.Errorf("%s was written", c.name)
		}
	}
}

func TestAFolderThatBecameALinkIsNotWrittenThrough(t *testing.T) {
	f := newFixture(t, files{"d/a": "a"})
	f.must(f.prepend("d/a", "x"))
	f.must(os.Rename(f.path("d"), f.path("../outside")))
	f.write(files{"d": link + "../outside"})
	f.refused(f.commit(), messages.FSSandboxDenied, "outside the workspace")
}

func TestModesAndOwnersAreKeptAndNewFilesFollowTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	f := newFixture(t, files{"script": "a", "d/secret": "a"})
	if os.Getuid() == 0 {
		f.must(os.Chown(f.path("script"), 1234, 5678))
	}
	owner := *f.info("script").Sys().(*syscall.Stat_t)
	f.must(errors.Join(os.Chmod(f.path("script"), 0o775), os.Chmod(f.path("d/secret"), 0o600), os.Chmod(f.path("d"), 0o711)))
	f.must(errors.Join(f.prepend("script", "x"), f.rename("d", "e"), f.prepend("e/secret", "x"), f.create("n/new")))
	f.must(f.commit())
	for name, want := range map[string]fs.FileMode{
		"script": 0o775, "e": 0o711, "e/secret": 0o600, "n": 0o750, "n/new": 0o640, "../journal": 0o700,
	} {
		if got := f.info(name).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
	if now := f.info("script").Sys().(*syscall.Stat_t); now.Uid != owner.Uid || now.Gid != owner.Gid {
		t.Errorf("the owner became %d:%d", now.Uid, now.Gid)
	}
}

func TestWhatHappenedSinceThePlanStopsTheCommit(t *testing.T) {
	const conflict = messages.LSPWriteConflict
	for want, c := range map[string]struct {
		code   messages.Code
		meddle func(f *fixture)
	}{
		"edited changed":              {conflict, func(f *fixture) { f.write(files{"edited": "E"}) }},
		"moved changed":               {conflict, func(f *fixture) { f.must(os.Remove(f.path("moved"))) }},
		"doomed/in changed":           {conflict, func(f *fixture) { f.write(files{"doomed/in": "more"}) }},
		"doomed changed":              {conflict, func(f *fixture) { f.write(files{"doomed/late": "l"}) }},
		"new/deep/made appeared":      {conflict, func(f *fixture) { f.write(files{"new/deep/made": "m"}) }},
		"edited is read-only":         {messages.FSIOError, func(f *fixture) { f.must(os.Chmod(f.path("edited"), 0o444)) }},
		"edited has other hard links": {messages.FSIOError, func(f *fixture) { f.must(os.Link(f.path("edited"), f.path("twin"))) }},
	} {
		f := manyFiles.draft(t)
		c.meddle(f)
		meddled := f.onDisk()
		f.refused(f.commit(), c.code, want)
		f.expect(meddled)
	}
}

func TestAFolderThatSomeoneElseMadeIsNoConflict(t *testing.T) {
	f := manyFiles.draft(t)
	f.write(files{"new": folder})
	f.must(f.commit())
	f.expect(manyFiles.after)
}

func TestACompetingWriteAtAnyStepIsNeverLost(t *testing.T) {
	eachStep(t, func(t *testing.T, s scenario, step int) {
		f := s.draft(t)
		f.journal.beforeStep = atStep(step, func() error {
			file, err := os.OpenFile(f.path("edited"), os.O_WRONLY|os.O_APPEND, 0)
			f.must(err)
			_, err = file.WriteString(" and mine")
			return errors.Join(err, file.Close())
		})
		want := s.after
		if err := f.commit(); err != nil {
			f.refused(err, messages.LSPWriteConflict, "edited changed")
			want = s.before
		}
		f.expect(want.with("edited", want["edited"]+" and mine"))
	})
}

func TestAFileThatAppearsAtTheLastMomentIsNotOverwritten(t *testing.T) {
	f := newFixture(t, nil)
	f.must(f.create("a"))
	f.journal.beforeStep = func(step string) error {
		if step == "place" {
			f.write(files{"a": "mine"})
		}
		return nil
	}
	f.refused(f.commit(), messages.LSPWriteConflict, "a appeared")
	f.expect(files{"a": "mine"})
}

func TestAFailureAtAnyStepLeavesAllOrNothing(t *testing.T) {
	eachStep(t, func(t *testing.T, s scenario, step int) {
		f := s.draft(t)
		f.journal.beforeStep = atStep(step, func() error { return errInjected })
		if err := f.commit(); err != nil {
			f.refused(err, messages.FSIOError, errInjected.Error())
			f.expect(s.before)
			return
		}
		f.must(f.journal.Recover()) // only tidying can have failed
		f.expect(s.after)
	})
}

func TestCancellingStopsACommitOnlyBeforeItsRenames(t *testing.T) {
	for name, stops := range map[string]bool{"stage": true, "clear": false} {
		f := manyFiles.draft(t)
		ctx, cancel := context.WithCancel(t.Context())
		f.journal.beforeStep = func(step string) error {
			if step == name {
				cancel()
			}
			return nil
		}
		err := f.journal.Commit(ctx, f.Plan(), f.caller)
		cancel()
		if errors.Is(err, context.Canceled) != stops {
			t.Fatalf("cancelled at %s: %v", name, err)
		}
		f.expect(map[bool]files{true: manyFiles.before, false: manyFiles.after}[stops])
	}
}

func TestOneOfManyRivalCommitsWins(t *testing.T) {
	f := manyFiles.draft(t)
	plan, results := f.Plan(), make([]error, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = f.journal.Commit(t.Context(), plan, f.caller) })
	}
	group.Wait()
	conflicts := 0
	for _, err := range results {
		if err != nil {
			f.refused(err, messages.LSPWriteConflict, "ask again")
			conflicts++
		}
	}
	if conflicts != len(results)-1 {
		t.Fatalf("%d of %d commits conflicted", conflicts, len(results))
	}
	f.expect(manyFiles.after)
}

func BenchmarkCommit(b *testing.B) {
	for _, count := range []int{1, 50} {
		b.Run(fmt.Sprintf("%d files", count), func(b *testing.B) {
			initial := files{}
			for i := range count {
				initial[fmt.Sprintf("pkg%d/file%d.go", i%10, i)] = strings.Repeat("var name = 1\n", 800)
			}
			f := newFixture(b, initial)
			for round := 0; b.Loop(); round++ {
				b.StopTimer()
				f.Draft = NewDraft(f.src, f.workspace, maxBytes)
				for name := range initial {
					f.must(f.edit(name, at(0, 0, 1, 0, fmt.Sprintln(round))))
				}
				plan := f.Plan()
				b.StartTimer()
				f.must(f.journal.Commit(b.Context(), plan, f.caller))
			}
		})
	}
}

func BenchmarkRecoverNothing(b *testing.B) {
	f := oneFile.draft(b)
	f.must(f.commit())
	for b.Loop() {
		f.must(f.journal.Recover())
	}
}
