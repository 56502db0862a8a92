package shared

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps the signals of its first client's console from the tree.
var detached = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
