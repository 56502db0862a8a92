package profile

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

// complaint is a kind of log line. Several servers answer with an empty list
// when their work fails, and only the log tells that from success.
type complaint struct {
	last atomic.Pointer[loggedLine]
}

type loggedLine struct {
	at   time.Time
	text string
}

// note keeps the part of a log message that matches.
func (c *complaint) note(pattern *regexp.Regexp, method string, params []byte) {
	var logged struct {
		Message string `json:"message"`
	}
	if method != protocol.MethodWindowLogMessage || lspwire.Unmarshal(params, &logged) != nil {
		return
	}
	if text := pattern.FindString(logged.Message); text != "" {
		c.last.Store(&loggedLine{at: time.Now(), text: text})
	}
}

// since returns the last such line if it came at or after a time, or "".
func (c *complaint) since(t time.Time) string {
	if last := c.last.Load(); last != nil && !last.at.Before(t) {
		return last.text
	}
	return ""
}

// requireOpened starts a server afresh for a source file that is deleted, or is
// not sent as a document: it would read that later, with no signal, or never.
func (s *Server) requireOpened(changes []mirror.Change) {
	for _, change := range changes {
		if !change.Sent && s.Mirror.IsSource(change.Path) {
			s.Abandon(fmt.Errorf("%w: %s changed", mirror.ErrStale, s.name(change.Path)))
			return
		}
	}
}

// backlog holds the changed files that a server has yet to take in.
type backlog struct{ changes sync.Map }

func (b *backlog) add(changes []mirror.Change) {
	for _, change := range changes {
		b.changes.Store(change.Path, &change)
	}
}

// drain keeps a file until handle has returned, so that no other call gets ahead of it.
func (b *backlog) drain(handle func(path string) error) error {
	for path, change := range b.changes.Range {
		if err := handle(path.(string)); err != nil {
			return err
		}
		b.changes.CompareAndDelete(path, change)
	}
	return nil
}

// settingsRequest is for a server that asks for its settings after the
// handshake, and works with others until it has them.
type settingsRequest struct{ seen atomic.Bool }

func (r *settingsRequest) note(method string) {
	if method == protocol.MethodWorkspaceConfiguration {
		r.seen.Store(true)
	}
}

// await returns once the server has read our reply. The first ping may overtake
// that reply, but its answer is read only after the reply has been sent.
func (r *settingsRequest) await(ctx context.Context, s *Server) error {
	if err := s.Await(ctx, r.seen.Load); err != nil {
		return err
	}
	if err := s.Ping(ctx); err != nil {
		return err
	}
	return s.Ping(ctx)
}
