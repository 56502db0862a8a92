package watch

import (
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

const (
	// timestampTick covers the coarsest timestamps in use, FAT's two seconds.
	timestampTick = 3 * time.Second
	// maxHashedBytes is the size above which a racy file is assumed to have changed.
	maxHashedBytes = 8 << 20
)

var hashSeed = maphash.MakeSeed()

// version is what a stat says of a file's content. Times are in Unix nanoseconds.
type version struct {
	size, modified int64
	// changed cannot be set back as modified can. Windows has only the time of creation.
	changed int64
	inode   uint64
}

func (v version) touchedSince(t time.Time) bool { return max(v.modified, v.changed) >= t.UnixNano() }

// stamp is the last seen state of a file that has no events.
type stamp struct {
	version version
	racy    *racy
}

// racy is kept for a file written so recently that another write could leave
// its version the same. Until that tick is over, its content is compared too.
type racy struct {
	until time.Time
	hash  uint64
}

func newStamp(path string, info fs.FileInfo) *stamp {
	s := &stamp{version: versionOf(info)}
	if s.version.touchedSince(time.Now().Add(-timestampTick)) {
		s.distrust(path, info)
	}
	return s
}

func (s *stamp) distrust(path string, info fs.FileInfo) {
	s.racy = &racy{until: time.Now().Add(timestampTick), hash: hashOf(path, info)}
}

// update reports whether the file differs from the stamp, and stamps it anew.
func (s *stamp) update(path string, info fs.FileInfo) (changed bool) {
	if v := versionOf(info); v != s.version {
		s.version = v
		// Whatever its time says: a file server's clock need not agree with ours.
		s.distrust(path, info)
		return true
	}
	if s.racy == nil {
		return false
	}
	settled := time.Now().After(s.racy.until)
	hash := hashOf(path, info)
	changed = hash != s.racy.hash || hash == 0
	if s.racy.hash = hash; settled {
		s.racy = nil
	}
	return changed
}

// hashOf returns zero if the content cannot be had.
func hashOf(path string, info fs.FileInfo) uint64 {
	if kindOfMode(info.Mode()) == linkKind {
		if target, err := os.Readlink(path); err == nil {
			return maphash.String(hashSeed, target)
		}
	}
	if info.Size() > maxHashedBytes {
		return 0
	}
	// Without the flag, a pipe that has just taken the file's place would block us.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0
	}
	defer file.Close()
	var hash maphash.Hash
	hash.SetSeed(hashSeed)
	if _, err := io.CopyN(&hash, file, info.Size()); err != nil {
		return 0
	}
	return hash.Sum64()
}
