package supervisor

import (
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Link is how one generation of a child talks to the supervisor. Its methods
// are safe from any goroutine and never block. Once the generation has begun to
// stop, what it says of its state is ignored.
type Link struct {
	branch *Ref
	tag    *incarnation
	logger zerolog.Logger
	killed chan struct{}

	mu           sync.Mutex
	state        messages.ChildState
	lastLife     time.Time
	progress     *messages.Progress
	progressSent bool // a progressed message is in the branch's mailbox
	pid          int
	tail         func() string
}

// Warming says that the child takes calls, but is still loading. It must then
// give a sign of life every Policy.ColdAfter.
func (l *Link) Warming() { l.enter(stateWarming) }

// Ready says that the child takes calls, and clears its progress. It may go
// back to warming.
func (l *Link) Ready() { l.enter(stateReady) }

func (l *Link) enter(state messages.ChildState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state == stateReady {
		l.progress = nil
	}
	if l.state != state {
		l.state, l.lastLife = state, time.Now()
		l.branch.Send(entered{l.tag, state})
	}
}

// Progress is a sign of life that is shown in status and passed to the pending
// calls. The latest wins, and must not be changed afterwards.
func (l *Link) Progress(progress *messages.Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress, l.lastLife = progress, time.Now()
	if !l.progressSent {
		l.progressSent = true
		l.branch.Send(progressed{l.tag})
	}
}

// Alive is a sign of life with nothing to say, such as use of the CPU.
func (l *Link) Alive() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastLife = time.Now()
}

// Attach names the child's process for status and failure reports. stderrTail
// may be nil; it must not block, and is also called after Run has returned.
func (l *Link) Attach(pid int, stderrTail func() string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pid, l.tail = pid, stderrTail
}

// Killed is closed when a graceful stop is over or not wanted: kill the child
// now. It is closed at the latest when Run has returned.
func (l *Link) Killed() <-chan struct{} { return l.killed }

// Logger returns a logger that carries the kind, name and generation.
func (l *Link) Logger() zerolog.Logger { return l.logger }

func (l *Link) aliveAt() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastLife
}

func (l *Link) currentProgress() *messages.Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.progress
}

// takeProgress answers a progressed message, and lets the next one be sent.
func (l *Link) takeProgress() *messages.Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progressSent = false
	return l.progress
}

func (l *Link) processID() int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return int32(l.pid)
}

func (l *Link) stderrTail() (text string) {
	l.mu.Lock()
	tail := l.tail
	l.mu.Unlock()
	if tail == nil {
		return ""
	}
	// A panic is logged, and the report goes on without the tail.
	_ = Protect(&l.logger, func() error { text = tail(); return nil })
	return validText(strings.TrimSpace(text))
}

// validText makes a child's words fit for a protobuf string.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
