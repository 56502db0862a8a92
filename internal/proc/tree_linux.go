package proc

import (
	"os"
	"time"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc/guardian"
)

// clockTick is the unit of times in /proc (USER_HZ).
const clockTick = 10 * time.Millisecond

// ownExecutable names the running image, even if its file was replaced since.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

func (t *tree) usage() (Usage, bool) { return usageBelow(t.guardian.Process.Pid) }

// UsageOf sums over the tree that a process is in, if we started it.
func UsageOf(pid int) (Usage, bool) {
	for pid > 1 {
		process, err := procfs.NewProc(pid)
		if err != nil {
			break
		}
		stat, err := process.Stat()
		if err == nil && stat.PPID == os.Getpid() && stat.Comm == guardian.Name {
			return usageBelow(pid)
		}
		pid = stat.PPID
	}
	return Usage{}, false
}

func usageBelow(top int) (Usage, bool) {
	procs, err := procfs.NewDefaultFS()
	if err != nil {
		return Usage{}, false
	}
	var sum Usage
	for _, pid := range append([]int{top}, guardian.Members(top)...) {
		process, err := procs.Proc(pid)
		if err != nil {
			continue
		}
		stat, err := process.Stat()
		if err != nil {
			continue
		}
		// The time of a process that ended has passed to whoever reaped it.
		sum.CPU += time.Duration(stat.CUTime+stat.CSTime) * clockTick
		if pid != top {
			sum.CPU += time.Duration(stat.UTime+stat.STime) * clockTick
			sum.RSS += int64(stat.ResidentMemory())
		}
	}
	return sum, sum.RSS > 0
}
