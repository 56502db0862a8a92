package doctor

import "github.com/toolkeeper-dev/toolkeeper/internal/paths"

const gib = 1 << 30

// diskHolding judges the disk of a folder that need not exist yet. The command shows what fills it.
func diskHolding(folder, command string) finding {
	var failure error
	for dir := range paths.Upward(folder) {
		free, total, err := diskSpace(dir)
		if failure = err; err == nil {
			return judgeDisk(dir, free, total, command)
		}
	}
	return unknown("it cannot be measured: %v", "无法测量：%v", failure)
}

// judgeDisk goes by size as well as by share, since 3% of a large disk is plenty.
func judgeDisk(dir string, free, total uint64, command string) finding {
	used := 100 - 100*float64(free)/float64(max(total, 1))
	f := ok("the disk of %s is %.0f%% full, with %.1f GiB free", "%s 所在磁盘已用 %.0f%%，剩余 %.1f GiB", dir, used, float64(free)/gib)
	switch {
	case total > 0 && used >= 97 && free < gib:
		f.status = StatusFail
	case total > 0 && (used >= 97 || used >= 90 && free < 5*gib):
		f.status = StatusWarn
	default:
		return f
	}
	return f.advise("make room; this shows what takes it:", "请清理空间；可这样查看占用情况：").paste(command)
}
