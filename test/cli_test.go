//go:build linux

package test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestCommandLine(t *testing.T) {
	need(t, "gopls")
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/cli",
		Setup: func(e *testscript.Env) error { e.Vars = append(e.Vars, os.Environ()...); return nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "exits N ARG…" runs toolkeeper, which must end with status N.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				if exit, failed := errors.AsType[*exec.ExitError](ts.Exec(stage.Binary, args[1:]...)); failed {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d, want %s", status, args[0])
				}
			},
		},
	})
}

func TestIdleMemoryIsUnder25MB(t *testing.T) {
	// Linux maps a cached file in the pieces that it was written in. The linker's are
	// large, and add up to 4 MB of unused pages, by chance.
	p, binary := newProject(t, shapesInGo), filepath.Join(t.TempDir(), "toolkeeper")
	p.check(exec.Command("sh", "-c", `dd bs=4096 if="$0" of="$1" && chmod +x "$1"`, stage.Binary, binary).Run())
	a := agent{p, must(rig.Connect(t.Context(), exec.Command(binary, "mcp", "--workspace", p.dir), nil))}
	defer a.Close()
	if tools := must(a.ListTools(t.Context(), nil)).Tools; len(tools) == 0 {
		t.Fatal("no tools are listed")
	}
	if idle, _ := rig.Inspect(a.Process.Pid); idle.RSS > 25<<20 || len(a.processes("")) > 0 {
		t.Errorf("it holds %d KB, and has started %v", idle.RSS>>10, a.processes(""))
	}
}
