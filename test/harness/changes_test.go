//go:build linux

package harness

import (
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const unconfined = "DSH_PERMISSION_MODE=danger-full-access"

func (a *agent) shell(command string) {
	a.call("bash", rig.Args{"command": command, "description": "Edit"})
}

func TestChangesByTheShellCountAndOutlastTheBinary(t *testing.T) {
	a := web(t, unhurried, unconfined).agent(goProject)
	a.shell("sed -i s/Greet/Nope/ b.go")
	expect(t, a.call("lsp_diagnostics", rig.Args{}), "new: 1 error", "undefined: Nope")
	check(t, syscall.Kill(a.binary().PID, syscall.SIGKILL))
	expect(t, a.call("lsp_diagnostics", rig.Args{}), "perhaps new: 1 error", "undefined: Nope")
}

func TestErrorsFollowAnEditInCodeMode(t *testing.T) {
	a := web(t, unhurried, "DSH_TOOLS_MODE=code").agent(goProject)
	a.call("run_code", rig.Args{"description": "Edit", "code": `await tools.read({file_path: "a.go"})
		return await tools.edit({file_path: "a.go", old_string: '"hi"', new_string: "nope"})`})
	expect(t, a.last.Text("user"), "New errors after your edit", "undefined: nope")
}

func TestAMoveObeysTheHarness(t *testing.T) {
	a := web(t, unhurried, unconfined).agent(rig.Files{"tsconfig.json": "{}", "a.ts": tsProject["a.ts"], "b.ts": tsProject["b.ts"]})
	move := func(from, to string) string {
		return a.call("lsp_move_file", rig.Args{"file_path": from, "new_path": to})
	}
	a.on("read", "a.ts")
	a.on("read", "b.ts")
	expect(t, move("a.ts", "lib/a.ts"), "moved a.ts to lib/a.ts")
	expect(t, a.edit("lib/a.ts", "'hi'", "'ho'"), "updated successfully")
	expect(t, a.edit("b.ts", "said", "told"), "updated successfully")
	a.shell("echo '// changed' >> lib/a.ts")
	expect(t, move("lib", "other"), "LSP_WRITE_CONFLICT")
	a.command("/permission read-only")
	expect(t, move("b.ts", "c.ts"), "FS_SANDBOX_DENIED")
}
