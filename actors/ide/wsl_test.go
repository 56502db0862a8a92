//go:build linux

package ide

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// Three loopback addresses play the distro's own, its gateway, and Windows's loopback.
const (
	gateway         = "127.0.0.2"
	windowsLoopback = "127.0.0.3"
)

// actAsRelay does what relayScript has PowerShell do.
func actAsRelay(script string) {
	conn, err := net.Dial("tcp", windowsLoopback+":"+regexp.MustCompile(`'127\.0\.0\.1',(\d+)`).FindStringSubmatch(script)[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, "the target machine actively refused it")
		return
	}
	fmt.Fprint(os.Stdout, "+")
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.Close()
	}()
	_, _ = io.Copy(os.Stdout, conn)
}

// inDistro makes the desk the distro Ubuntu, whose drive C: is the folder c.
func inDistro(t *testing.T, mode string) *desk {
	d := newDesk(t)
	d.machine.system, d.machine.distroName = system{distro: "ubuntu"}, "Ubuntu"
	d.machine.drives = func() paths.WSL {
		return paths.WSL{Distro: "Ubuntu", Drives: []paths.Drive{{Windows: `C:\`, Linux: d.path("c")}}}
	}
	d.lockDir = d.path("c/Users/Zoë/.claude/ide")
	programs := map[string]string{
		"cmd.exe":        "exec /bin/cat " + d.path("profile"),
		"powershell.exe": `for last; do :; done; exec "` + must(os.Executable()) + `" relay "$last"`,
	}
	if mode != "" {
		programs["wslinfo"] = "echo " + mode
	}
	d.write(rig.Files{
		"profile":  string(must(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("USERPROFILE=C:\\Users\\Zoë\r\n"))))),
		"bin/none": "",
		"proc/net/route": "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n" +
			fmt.Sprintf("eth0\t00000000\t%08X\t0003\t0\t0\t0\t00000000\t0\t0\t0\n", binary.NativeEndian.Uint32(net.ParseIP(gateway).To4())),
	})
	for name, script := range programs {
		d.check(os.WriteFile(d.path("bin/"+name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	t.Setenv("PATH", d.path("bin"))
	return d
}

func (d *desk) onWindows(dialect fakeide.Dialect, address, folder string, open ...string) *fakeide.IDE {
	return d.start(fakeide.Options{
		Dialect: dialect, Address: address + ":0", Folders: []string{folder}, Open: open,
		Lock: fakeide.Object{"runningInWindows": true, "pid": deadPID(d)},
	})
}

func TestADistroReachesWindowsInEachNetworkingMode(t *testing.T) {
	for _, test := range [][2]string{{"mirrored", loopback}, {"nat", gateway}, {"nat", windowsLoopback}, {"bridged", windowsLoopback}, {"", windowsLoopback}} {
		t.Run(cmp.Or(test[0], "unknown")+" "+test[1], func(t *testing.T) {
			d := inDistro(t, test[0])
			ide, a := d.onWindows(fakeide.VSCode, test[1], `c:\PROJ`, `c:\PROJ\a.go`, `C:\Other\b.go`, `d:\proj\c.go`), d.agent("c/Proj")
			ide.Select(`C:\proj\a.go`, 0, 0, 0, 3, "abc")
			d.equal(a.context(), "ide context:\nide: Visual Studio Code\nopened files (1):\n- /c/PROJ/a.go\nThe user selected line 1 from /c/proj/a.go:\nabc"+tail)
			ide.Kill()
			d.eventually("an empty tree", func() bool { return len(d.bridges()) == 0 })
			d.equal(d.restarts.Load(), 0)
		})
	}
}

func TestTheTokenNeverGoesToARouter(t *testing.T) {
	for _, mode := range []string{"mirrored", "bridged", "virtioproxy", "something new", ""} {
		t.Run(cmp.Or(mode, "unknown"), func(t *testing.T) {
			d := inDistro(t, mode)
			router := d.onWindows(fakeide.Neovim, gateway, `C:\w`, `C:\w\a`)
			d.expect(d.agent("c/w").context(), "is not listening on port")
			d.equal(router.Connections(), 0)
		})
	}
}

func TestAWindowsIDEHasADistrosFolderOpen(t *testing.T) {
	d := inDistro(t, "mirrored")
	d.write(rig.Files{"w/a.go": ""})
	share := func(prefix, name string) string { return prefix + strings.ReplaceAll(d.path(name), "/", `\`) }
	ide := d.onWindows(fakeide.JetBrains, loopback, share(`\\wsl$\ubuntu`, "w"),
		share(`\\wsl.localhost\Ubuntu`, "w/a.go"), "//wsl$/Ubuntu"+d.path("w/b.go"), d.path("w/c.go"),
		share(`\\wsl$\Debian`, "w/other-distro.go"), share(`\\wsl$\Ubuntu`, "W/other-case.go"))
	stranger := d.start(fakeide.Options{Dialect: fakeide.Neovim, LockDir: d.path("c/Users/Other/.claude/ide"), Folders: []string{d.path("w")}})
	a := d.agent("w")
	d.equal(a.context(), "ide context:\nide: IntelliJ IDEA\nopened files (3):\n- /w/a.go\n- /w/b.go\n- /w/c.go")
	a.call("ide_open", `{"file_path":"a.go"}`)
	a.call("ide_diagnostics", `{"file_path":"a.go"}`)
	d.equal(ide.Calls("openFile")[0]["filePath"], share(`\\wsl.localhost\Ubuntu`, "w/a.go"))
	d.equal(ide.Calls("getDiagnostics")[0]["uri"], "file://wsl.localhost/Ubuntu/w/a.go")
	d.equal(stranger.Connections(), 0)
}

// onWindowsHost makes the desk Windows, with each distro's share in the folder wsl.
func onWindowsHost(t *testing.T) *desk {
	d := newDesk(t)
	d.machine.system = system{windows: true}
	d.machine.share = func(distro string) string { return d.path("wsl/" + distro) }
	return d
}

func TestWindowsSeesADistrosWorkspace(t *testing.T) {
	d := onWindowsHost(t)
	in := func(distro string) *agent {
		return d.agentOf(&messages.Caller{Workspace: "/home/me/w", Scope: "wsl:" + distro})
	}
	d.start(fakeide.Options{Dialect: fakeide.JetBrains, Folders: []string{`\\wsl$\Ubuntu\home\me\w`}, Open: []string{`\\wsl.localhost\ubuntu\home\me\w\a.go`}})
	d.equal(in("Ubuntu").context(), "ide context:\nide: IntelliJ IDEA\nopened files (1):\n- /home/me/w/a.go")
	d.expect(in("Debian").context(), "no IDE context")

	// VS Code's remote mode keeps its lock in the distro, with a process id of the distro's.
	d.start(fakeide.Options{
		Dialect: fakeide.VSCode, LockDir: d.path("wsl/Debian/home/me/.claude/ide"), Lock: fakeide.Object{"pid": deadPID(d)},
		Folders: []string{"/home/me/w"}, Open: []string{"/home/me/w/b.go"},
	})
	d.equal(in("Debian").context(), "ide context:\nide: Visual Studio Code\nopened files (1):\n- /home/me/w/b.go")
	d.expect(in("Alpine").context(), "no IDE context")
}

func TestDriveLettersCompareWithoutCase(t *testing.T) {
	d := onWindowsHost(t)
	ide := d.start(fakeide.Options{Dialect: fakeide.VSCode, Folders: []string{`c:\proj`}})
	ide.SetTabs(ide.Tab(`c:\proj\a.go`, false), ide.Tab("/mnt/c/Proj/b.go", false), ide.Tab(`c:\project\x.go`, false), ide.Tab("/proj/x.go", false),
		fakeide.Object{"uri": "file:///c%3A/proj/c%20d.go"})
	d.equal(d.agentOf(&messages.Caller{Workspace: `C:\Proj`}).context(),
		"ide context:\nide: Visual Studio Code\nopened files (3):\n- C:\\proj\\a.go\n- C:\\Proj\\b.go\n- C:\\proj\\c d.go")
}
