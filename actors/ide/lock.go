package ide

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const maxLockBytes = 1 << 20

// system is where an IDE runs. The zero value is a host that has no part in WSL.
type system struct {
	windows bool
	// distro is in lower case.
	distro string
}

// identity tells one run of an IDE from any other.
type identity struct {
	system
	port, pid int
	token     string
}

// lock is a lock file as it was read.
type lock struct {
	identity
	name string
	// folders are as the IDE names them.
	folders []string
	written time.Time
	size    int64
	// stale is all that changes, and belongs to whoever is scanning.
	stale bool
	// problem says why the file cannot be used. Such a lock is stale from the start.
	problem error
}

func (l *lock) isOf(written time.Time, size int64) bool {
	return l.written.Equal(written) && l.size == size
}

// lockFolder is a folder in which the IDEs of a system announce themselves.
type lockFolder struct {
	path string
	system
}

// read returns the folder's locks by file name. Those in known that have not changed are not read again.
func (f lockFolder) read(known map[string]*lock) map[string]*lock {
	entries, _ := os.ReadDir(f.path) // a missing folder has no locks
	locks := map[string]*lock{}
	for _, entry := range entries {
		number, isLock := strings.CutSuffix(entry.Name(), ".lock")
		port, err := strconv.ParseUint(number, 10, 16)
		if !isLock || err != nil || port == 0 {
			continue
		}
		path := filepath.Join(f.path, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		l := known[entry.Name()]
		if l == nil || l.problem != nil || !l.isOf(info.ModTime(), info.Size()) {
			// An IDE rewrites its lock in place, so one that is half written is still what it was.
			if fresh, err := f.parse(path, int(port), info); err == nil {
				l = fresh
			} else if l == nil || l.problem != nil {
				l = &lock{written: info.ModTime(), stale: true, problem: fmt.Errorf("the lock file %q cannot be used: %w", path, err)}
			}
		}
		locks[entry.Name()] = l
	}
	return locks
}

// storedLock is a lock file's JSON.
type storedLock struct {
	IDEName, Transport, AuthToken string
	PID                           int
	WorkspaceFolders              []string
	RunningInWindows              bool
}

// readLock quotes none of the file in its error, since it holds a token.
func readLock(path string, size int64) (stored storedLock, _ error) {
	if size > maxLockBytes {
		return stored, fmt.Errorf("it has %d bytes, over the limit of %d", size, maxLockBytes)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return stored, hostfs.Cause(err)
	}
	file, err := textfile.Decode("it", raw)
	if err != nil {
		return stored, errors.New(messages.AsError(err).GetMessage())
	}
	err = json.Unmarshal([]byte(file.Text), &stored)
	switch mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); {
	case strings.TrimSpace(file.Text) == "":
		return stored, errors.New("it is empty")
	case isMismatch:
		kind, _, withDigits := strings.Cut(mismatch.Value, " ")
		if withDigits {
			return stored, fmt.Errorf("its %s is not written as a whole number", mismatch.Field)
		}
		return stored, fmt.Errorf("it has a JSON %s in place of %s", kind, cmp.Or(mismatch.Field, "an object"))
	case err != nil:
		return stored, fmt.Errorf("it is not valid JSON (%w)", err)
	case stored.Transport != "ws":
		return stored, errors.New(`its transport is not "ws"`)
	}
	return stored, nil
}

func (f lockFolder) parse(path string, port int, info fs.FileInfo) (*lock, error) {
	stored, err := readLock(path, info.Size())
	if err != nil {
		return nil, err
	}
	l := &lock{
		identity: identity{system: f.system, port: port, pid: stored.PID, token: stored.AuthToken},
		name:     phrase(stored.IDEName, 60), folders: stored.WorkspaceFolders, written: info.ModTime(), size: info.Size(),
	}
	if stored.RunningInWindows {
		l.system = system{windows: true}
	}
	if l.name == "" {
		l.name = "IDE"
	}
	return l, nil
}

// dead reports whether the lock's process is known to be gone. A process id says
// nothing on another system.
func (l *lock) dead(host system) bool {
	if l.system != host || l.pid <= 0 {
		return false
	}
	process, err := os.FindProcess(l.pid)
	if err != nil {
		return !errors.Is(err, fs.ErrPermission)
	}
	defer func() { _ = process.Release() }()
	return runtime.GOOS != "windows" && errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// phrase makes an IDE's words fit into a line of ours.
func phrase(text string, maxChars int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	head, _ := cut(strings.Join(words, " "), maxChars)
	return head
}

// cut splits text after a number of characters.
func cut(text string, chars int) (head, rest string) {
	for offset := range text {
		if chars--; chars < 0 {
			return text[:offset], text[offset:]
		}
	}
	return text, ""
}
