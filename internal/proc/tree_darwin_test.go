package proc

import "golang.org/x/sys/unix"

func alive(pid int) bool {
	const zombie = 5
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && process.Proc.P_stat != zombie
}
