//go:build unix

package doctor

import "golang.org/x/sys/unix"

func diskSpace(dir string) (free, total uint64, err error) {
	var s unix.Statfs_t
	err = unix.Statfs(dir, &s)
	// As df counts: the blocks that are kept for root are no part of the whole.
	return s.Bavail * uint64(s.Bsize), (s.Blocks - s.Bfree + s.Bavail) * uint64(s.Bsize), err
}

func windowsBuild() int { return 0 }

func systemLocale() string { return "" }
