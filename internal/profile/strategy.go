package profile

import (
	"context"
	"time"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Server is the running process that a strategy works with.
type Server struct {
	*lspclient.Client
	Name   string
	Env    env.Environment
	Mirror *mirror.Mirror
	Launch *Launch
	// Root is the project's folder, and Workspace the session's.
	Root, Workspace string
	// Surroundings is the folder, at or above Root, whose code may use the project's.
	Surroundings string
	// Extensions are those of the server's source files.
	Extensions []string
	// Warmup is how long after its start an unknown server may still be cold.
	Warmup time.Duration
	// Retried is called when a doubtful answer is asked for again.
	Retried func()
}

// Strategy is how we know that one server's answers are final. Its methods are
// called concurrently.
type Strategy interface {
	// Observe sees each message from the server, in order. It must not block.
	Observe(method string, params []byte)
	// Changed is told what a barrier has just sent. It must not block.
	Changed(changes []mirror.Change)
	// Mend reports whether it has removed the cause of a refusal, so that the request may be sent again.
	Mend(refusal *lspclient.Refusal) bool
	// Warm returns when the server has loaded the project.
	Warm(ctx context.Context) error
	// Probe returns when the part of the server that does the work has answered.
	Probe(ctx context.Context) error
	// Settle returns when a request would see every change sent so far.
	Settle(ctx context.Context) error
	// Diagnose returns a document's problems. With an error, the report holds
	// what was known by then.
	Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error)
	// Rename returns an edit that covers every use that the server can see, or
	// refuses. It also returns the files with the old name that it cannot see.
	Rename(ctx context.Context, v *mirror.Visit, r Rename) (edit lspclient.WorkspaceEdit, unseen []string, err error)
	// Reach makes the server know the files that may use a name or, unless uses
	// is set, only where it is defined. It returns those that it cannot see.
	Reach(ctx context.Context, v *mirror.Visit, name string, uses bool) (unseen []string, err error)
	// Move returns the edits that must precede a move, or LSP_UNSUPPORTED.
	Move(ctx context.Context, v *mirror.Visit, from, to string) (lspclient.WorkspaceEdit, error)
	// Index makes the server know the files that may declare symbols matching a
	// query. It returns what it had to leave out, or "".
	Index(ctx context.Context, v *mirror.Visit, query string) (gap string, err error)
	// Formattable refuses a file that the formatter would damage or do only in part.
	Formattable(ctx context.Context, d *mirror.Document) error
	// Unformatted tells "already formatted" from "would not format", which look
	// the same: it returns an error for the latter.
	Unformatted(ctx context.Context, v *mirror.Visit, d *mirror.Document) error
}

// Sweeper is a strategy whose server checks a whole project faster than we could
// ask about the files that a change affects.
type Sweeper interface {
	// Sweep returns the project's files that have problems. At least one file
	// has changed, and it may be gone.
	Sweep(ctx context.Context, v *mirror.Visit, changed []string) (found map[string][]lspclient.Diagnostic, gap string, err error)
}

// pushed returns the last push of each file that has problems.
func (s *Server) pushed() map[string][]lspclient.Diagnostic {
	found := map[string][]lspclient.Diagnostic{}
	for _, path := range s.FilesWith(func(lspclient.Diagnostic) bool { return true }) {
		found[path] = s.Pushed(path).Diagnostics
	}
	return found
}

// Report is the verdict on one document.
type Report struct {
	Diagnostics []lspclient.Diagnostic
	// Status is one of the messages.Status values; Reason says why, or qualifies a confirmed list.
	Status, Reason string
}

func confirmed(diagnostics []lspclient.Diagnostic) Report {
	return Report{Diagnostics: diagnostics, Status: messages.StatusConfirmed}
}

func unconfirmed(diagnostics []lspclient.Diagnostic, reason string) Report {
	return Report{Diagnostics: diagnostics, Status: messages.StatusUnconfirmed, Reason: reason}
}

func notChecked(reason string) Report {
	return Report{Status: messages.StatusNotChecked, Reason: reason}
}

// puller is the strategy that the protocol itself promises: the server handles
// messages in order, so the reply to a pull is the proof. The others embed it.
type puller struct{ *Server }

func (puller) Observe(string, []byte)       {}
func (puller) Changed([]mirror.Change)      {}
func (puller) Warm(context.Context) error   { return nil }
func (puller) Settle(context.Context) error { return nil }

func (puller) Mend(*lspclient.Refusal) bool { return false }

func (p puller) Probe(ctx context.Context) error { return p.Ping(ctx) }

func (puller) Formattable(context.Context, *mirror.Document) error { return nil }

func (puller) Unformatted(context.Context, *mirror.Visit, *mirror.Document) error { return nil }

func (p puller) Diagnose(ctx context.Context, _ *mirror.Visit, d *mirror.Document) (Report, error) {
	diagnostics, err := p.Pull(ctx, d.URI)
	return confirmed(diagnostics), err
}

// awaitVersion waits for a push for this version of a document, or a later one.
func (s *Server) awaitVersion(ctx context.Context, d *mirror.Document) (lspclient.Push, error) {
	var push lspclient.Push
	err := s.Await(ctx, func() bool {
		push = s.Pushed(d.Path)
		return push.Version >= d.Version
	})
	if err != nil {
		return lspclient.Push{}, err
	}
	return push, nil
}

// refuseSyntaxErrors explains a formatter's silence, where one of the
// diagnostics has the code of a syntax error.
func (s *Server) refuseSyntaxErrors(d *mirror.Document, diagnostics []lspclient.Diagnostic, code string) error {
	for _, diagnostic := range diagnostics {
		if diagnostic.CodeText() == code {
			at := d.User.Place(d.Span(diagnostic.Range).Start)
			return messages.LSPServerError.Errorf("%s cannot format %s until the syntax error at %d:%d is fixed: %s",
				s.Name, s.name(d.Path), at.GetLine(), at.GetCharacter(), diagnostic.Message)
		}
	}
	return nil
}

func (s *Server) name(path string) string { return paths.Relative(s.Workspace, path) }

func at(d *mirror.Document, offset int) protocol.TextDocumentPositionParams {
	return protocol.TextDocumentPositionParams{TextDocument: d.Identifier(), Position: d.Server.Position(offset)}
}
