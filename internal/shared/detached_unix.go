//go:build unix

package shared

import "syscall"

// detached keeps the signals of its first client's terminal from the tree.
var detached = &syscall.SysProcAttr{Setsid: true}
