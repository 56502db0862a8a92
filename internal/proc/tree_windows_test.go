package proc

import (
	"os"
	"path/filepath"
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
		t.Run(arg, func(t *testing.T) {
			spec := roleSpec("args", arg, "next")
			spec.Path = shim
			wantArgs(t, spec)
		})
	}
}
