package ide

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const (
	// An IDE that could not be reached is left alone for a time that doubles.
	minPause, maxPause = 20 * time.Millisecond, 30 * time.Second
	stalePause         = 5 * time.Minute
	// evictionPause is how long not even a tool call takes a connection back.
	evictionPause = 10 * time.Minute
)

// editor is one run of an IDE. It outlasts its bridge's generations.
type editor struct {
	identity
	name    string
	dialect *dialect
	spec    *supervisor.Spec
	service *Service

	mu sync.Mutex
	standing
	state state
}

// standing is how we stand with an IDE.
type standing struct {
	lock *lock
	// abilities is nil while there is no connection.
	abilities *abilities
	// absence says why it is left alone, and until is for how long: zero while that is not decided.
	absence error
	until   time.Time
	evicted bool
	pause   time.Duration
}

func (e *editor) now() standing {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.standing
}

func (e *editor) snapshot() state {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.state
}

// update changes the state, and tells those who watch it.
func (e *editor) update(change func(*state)) {
	e.mu.Lock()
	before := e.state
	change(&e.state)
	same := before.equal(&e.state)
	e.mu.Unlock()
	if !same {
		e.service.stateChanged()
	}
}

// stand changes the standing, on which sessions' tools depend.
func (e *editor) stand(change func(*standing)) {
	e.mu.Lock()
	change(&e.standing)
	e.mu.Unlock()
	e.service.offersChanged()
}

// barred says why the IDE must not be dialled now, if so. Only a call that the
// model chose to make may take a connection back from another client.
func (s standing) barred(deliberate bool) error {
	if s.until.IsZero() || time.Now().Before(s.until) || s.evicted && !deliberate {
		return s.absence
	}
	return nil
}

// rest leaves the IDE alone after a failure, and then has the Service try again.
func (e *editor) rest(cause error) {
	e.stand(func(s *standing) {
		s.pause = min(max(2*s.pause, minPause), maxPause)
		if e.system != e.service.machine.system {
			// Only a dial tells that another system's lock is stale, and each may cost a relay.
			s.pause = max(s.pause, min(time.Since(s.lock.written), stalePause))
		}
		s.absence, s.until, s.evicted = cause, time.Now().Add(s.pause), false
		time.AfterFunc(s.pause, func() { nudge(e.service.review) })
	})
}

func (e *editor) evict() error {
	cause := messages.IDEUnavailable.Errorf("evicted: another client, such as Claude Code, took the one connection that %s keeps; "+
		`to take it back, the user can run "toolkeeper restart %s" (in the harness, "/toolkeeper restart %[2]s")`, e.name, e.dialect.label)
	e.stand(func(s *standing) { s.absence, s.until, s.evicted = cause, time.Now().Add(evictionPause), true })
	return cause
}

// relock takes a lock that was written again, which is a sign of life.
func (e *editor) relock(l *lock) {
	e.stand(func(s *standing) {
		if s.lock, s.pause = l, 0; !s.evicted && !s.until.IsZero() {
			s.absence = nil
		}
	})
}

// dismiss is for an IDE whose lock has gone.
func (e *editor) dismiss() {
	e.stand(func(s *standing) {
		s.absence, s.until = e.errClosed(), time.Time{}
	})
	e.service.retire(e, func() {})
}

func (e *editor) errClosed() error {
	return messages.IDEUnavailable.Errorf("%s closed the connection", e.name)
}

// quote makes an IDE's words fit for an error. They might repeat the token.
func (e *editor) quote(words string) string {
	if e.token != "" {
		words = strings.ReplaceAll(words, e.token, "(the token)")
	}
	return cmp.Or(phrase(words, 300), "no reason was given")
}
