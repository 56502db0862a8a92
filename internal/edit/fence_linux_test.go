package edit

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFolderThatBecomesALinkAfterTheLastLookIsNotWrittenThrough(t *testing.T) {
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || abi < 2 {
		t.Skip("this kernel has no Landlock for it")
	}
	f := newFixture(t, files{"d/a": "a"})
	f.must(f.prepend("d/a", "x"))
	f.journal.beforeStep = func(step string) error {
		if step == "replace" {
			swapped := make(chan error)
			go func() { // on a thread with no fence, as another process would be
				swapped <- errors.Join(os.Rename(f.path("d"), f.path("../outside")), os.Symlink("../outside", f.path("d")))
			}()
			return <-swapped
		}
		return nil
	}
	err := f.commit()
	if text, _ := os.ReadFile(f.path("../outside/a")); err == nil || string(text) != "a" {
		t.Errorf("the file outside holds %q, and the commit gave %v", text, err)
	}
}
