package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
)

func alive(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(process)
	event, _ := windows.WaitForSingleObject(process, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
}

func TestShimPassesArgumentsAsText(t *testing.T) {
	shim := filepath.Join(t.TempDir(), "my shim.cmd")
	if err := os.WriteFile(shim, []byte("@echo off\r\n\""+self()+"\" %*\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, arg := range awkwardArgs {
		if strings.Contains(arg, `"`) {
			continue // this Go program does not read doubled quotes as the C runtime does
		}
		t.Run(arg, func(t *testing.T) {
			spec := roleSpec("args", arg, "next")
			spec.Path = shim
			wantArgs(t, spec)
		})
	}
}

func TestQuoteInAnArgumentStartsNoCommand(t *testing.T) {
	shim := filepath.Join(t.TempDir(), "echo.cmd")
	if err := os.WriteFile(shim, []byte("@echo %*\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	p := start(t, Spec{Path: shim, Args: []string{`a" & echo b`}})
	if got := strings.TrimSpace(readAll(t, p.Stdout())); got != `"a"" & echo b"` {
		t.Errorf("the script saw %s", got)
	}
}
