package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// seal keeps a running sandbox's guards in place. Linux drops a mount when its
// file is replaced outside, as "git config" does, and cannot mount on a file that
// does not exist yet. So the folders around the guards are watched, and a guard
// that has come loose is mounted again.
type seal struct {
	process          *Process
	closing, stopped chan struct{}
	closeOnce        sync.Once
	// anchors are the folders that the sandbox was made on. One that is made anew outside does not show in it.
	anchors map[string]os.FileInfo

	mu sync.Mutex
	// events is nil at first, and if inotify is used up. Each check is then a whole one.
	events  *os.File
	suspect bool
	notes   []string
	broken  error
}

func newSeal(p *Process) *seal {
	s := &seal{process: p, suspect: true, closing: make(chan struct{}), stopped: make(chan struct{}), anchors: map[string]os.FileInfo{}}
	for _, folder := range append([]string{p.policy.Workspace, p.cache.folder}, p.layout.roots...) {
		if info, err := os.Stat(folder); err == nil {
			s.anchors[folder] = info
		}
	}
	go s.follow()
	return s
}

// A young sandbox is polled. The kernel takes some 10 ms to release an inotify
// instance, which would be a quarter of a brief command's time.
const (
	youth     = 200 * time.Millisecond
	youthPoll = 20 * time.Millisecond
)

// follow mends at once, since a background job does not wait for the next call.
func (s *seal) follow() {
	defer close(s.stopped)
	mend := func(uintptr) (done bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mend()
		return false
	}
	for range youth / youthPoll {
		select {
		case <-s.closing:
			return
		case <-time.After(youthPoll):
			mend(0)
		}
	}
	if events := s.listen(); events != nil {
		conn, _ := events.SyscallConn() // it fails only for a nil file
		_ = conn.Read(mend)
	}
}

func (s *seal) listen() *os.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closing:
	default:
		if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
			s.events = os.NewFile(uintptr(fd), "inotify")
		}
	}
	return s.events
}

func (s *seal) check() ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mend()
	for folder, was := range s.anchors {
		if now, err := os.Stat(folder); s.broken == nil && (os.IsNotExist(err) || err == nil && !os.SameFile(was, now)) {
			s.broken = fmt.Errorf("%s was removed or replaced outside the sandbox", folder)
			s.process.Kill()
		}
	}
	notes := s.notes
	s.notes = nil
	return notes, s.broken
}

func (s *seal) close() {
	s.closeOnce.Do(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if close(s.closing); s.events != nil {
			go s.events.Close() // it ends follow at once, and then waits for the kernel
		}
	})
	<-s.stopped
	// The tree may have made one as it died.
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.removeRedirections()
}

func (s *seal) mend() {
	for s.broken == nil && (s.drain() || s.suspect) {
		s.suspect = false
		watched := s.watch()
		if s.broken = errors.Join(s.removeRedirections(), s.remount()); s.broken != nil {
			s.process.Kill()
		}
		if !watched {
			s.suspect = true
			return
		}
	}
}

func (s *seal) control(f func(fd int)) {
	if s.events != nil {
		conn, _ := s.events.SyscallConn() // as above
		_ = conn.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// drain reports whether anything has happened. The kernel queues an event before
// the call that caused it returns, so an empty queue is proof that nothing has.
func (s *seal) drain() (stirred bool) {
	s.control(func(fd int) {
		var events [1024]byte
		for n, _ := unix.Read(fd, events[:]); n > 0; n, _ = unix.Read(fd, events[:]) {
			stirred = true
		}
	})
	return stirred
}

// watch covers the nearest folder that exists above each guard, and reports whether it could.
func (s *seal) watch() (all bool) {
	if s.events == nil {
		return false
	}
	l := s.process.layout
	folders := map[string]bool{}
	for _, path := range slices.AppendSeq(slices.Clone(l.redirections), maps.Keys(l.guards)) {
		for folder := range paths.Upward(filepath.Dir(path)) {
			if folders[folder] || isFolder(folder) {
				folders[folder] = true
				break
			}
		}
	}
	s.control(func(fd int) {
		all = true
		for folder := range folders {
			_, err := unix.InotifyAddWatch(fd, folder, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_DELETE_SELF|unix.IN_MOVE_SELF)
			all = all && (err == nil || errors.Is(err, unix.EACCES))
		}
	})
	return all
}

func (s *seal) removeRedirections() error {
	for _, path := range s.process.layout.redirections {
		if !hostfs.Present(path) {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		s.notes = append(s.notes, fmt.Sprintf("%s was removed, since it would have git take its config and hooks from elsewhere; scope.allow: [git-config] permits it", path))
	}
	return nil
}

func (s *seal) remount() error {
	loose := s.looseGuards()
	for _, path := range loose {
		if err := s.mount(path); err != nil && hostfs.Present(path) {
			return fmt.Errorf("%s was replaced outside the sandbox, and could not be guarded again: %w", path, err)
		}
	}
	return nil
}

func (s *seal) looseGuards() (loose []string) {
	mountinfo, err := os.ReadFile("/proc/" + strconv.Itoa(s.process.pid) + "/mountinfo")
	if err != nil {
		return nil // the tree has ended
	}
	escaped := strings.NewReplacer(`\`, `\134`, " ", `\040`, "\t", `\011`, "\n", `\012`)
	mounted := map[string]bool{}
	for line := range strings.Lines(string(mountinfo)) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			mounted[fields[4]] = true
		}
	}
	for path := range s.process.layout.guards {
		if !mounted[escaped.Replace(path)] && hostfs.Present(path) && resolved(path) == path {
			loose = append(loose, path)
		}
	}
	slices.Sort(loose)
	return loose
}

// mountTimeout allows for a busy machine.
const mountTimeout = 20 * time.Second

// mount works from outside, where the sandbox's rules do not bind. A Go program
// has threads, which keep it from entering a user namespace itself.
func (s *seal) mount(path string) error {
	l, pid := s.process.layout, strconv.Itoa(s.process.pid)
	nsenter, hasEnter := findProgram("nsenter", l.untrusted)
	if !hasEnter {
		return errors.New("nsenter, of util-linux, is not installed")
	}
	what := []string{"--bind", path, path}
	if l.guards[path] == hidden && isFolder(path) {
		what = []string{"-t", "tmpfs", "tmpfs", path}
	} else if l.guards[path] == hidden {
		what = []string{"--bind", os.DevNull, path}
	}
	args := []string{"--target", pid, "--mount", "--preserve-credentials"}
	if s.process.policy.separatesProcesses(s.process.shape) {
		args = append(args, "--pid") // mount reads /proc/self
	}
	ctx, cancel := context.WithTimeout(context.Background(), mountTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, nsenter)
	if os.Getuid() != 0 || s.process.shape.ownUsers {
		owner, err := mountOwner(pid)
		if err != nil {
			return err
		}
		defer owner.Close()
		command.ExtraFiles, args = []*os.File{owner}, append(args, "--user=/proc/self/fd/3")
	}
	command.Args = slices.Concat(command.Args, args, []string{"--", "/bin/mount", "--no-mtab", "-o", "ro,nosuid,nodev"}, what)
	command.Env = []string{"LC_ALL=C"}
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
	}
	return nil
}

// mountOwner opens the user namespace that may mount for a process. bubblewrap
// leaves the process itself in another, below it.
func mountOwner(pid string) (*os.File, error) {
	mounts, err := os.Open("/proc/" + pid + "/ns/mnt")
	if err != nil {
		return nil, err
	}
	defer mounts.Close()
	fd, err := unix.IoctlRetInt(int(mounts.Fd()), unix.NS_GET_USERNS)
	return os.NewFile(uintptr(fd), "user namespace"), err
}
