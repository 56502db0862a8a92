package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/profile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// stillBusy ends a wait on a server that is visibly at work, and says at what.
type stillBusy string

func (b stillBusy) Error() string { return string(b) }

// diagnose waits for a busy server for three quarters of timeoutMs, so that by
// default "unconfirmed" reaches an MCP client before its own minute is up.
func (s *server) diagnose(ctx context.Context, path string) (*messages.FileDiagnostics, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer time.AfterFunc(s.patience()*3/4, func() {
		if work := s.client.Work(); work != "" || !s.isWarm() {
			giveUp(stillBusy(fmt.Sprintf("%s is %s", s.target.ID, cmp.Or(work, "loading"))))
		}
	}).Stop()

	verdict := &messages.FileDiagnostics{Path: s.name(path), Servers: []string{s.target.ID}}
	_, err := visit(ctx, s, path, func(c call) (struct{}, error) {
		report, err := c.report(ctx)
		c.describe(report, verdict)
		return struct{}{}, err
	})
	if busy, gaveUp := errors.AsType[stillBusy](context.Cause(ctx)); gaveUp && errors.Is(err, context.Canceled) {
		verdict.Status, verdict.Reason, err = messages.StatusUnconfirmed, busy.Error(), nil
	}
	if err == nil {
		s.emit(&messages.Event{Kind: &messages.Event_Diagnosed{Diagnosed: &messages.Diagnosed{Server: s.target.ID, Status: verdict.GetStatus()}}})
	}
	return verdict, err
}

func (c call) report(ctx context.Context) (profile.Report, error) {
	if err := c.strategy.Settle(ctx); err != nil {
		return profile.Report{}, err
	}
	return c.strategy.Diagnose(ctx, c.visit, c.document)
}

func (c call) describe(report profile.Report, verdict *messages.FileDiagnostics) {
	verdict.Status, verdict.Reason = report.Status, report.Reason
	if line := c.document.InvalidLine; line != 0 && report.Status == messages.StatusConfirmed {
		// The protocol carries only Unicode, and most compilers reject such a file.
		verdict.Status = messages.StatusUnconfirmed
		verdict.Reason = fmt.Sprintf("line %d is not valid UTF-8, so the server saw other text; save the file as UTF-8", line)
	}
	verdict.Diagnostics = describeAll(c.document.Text, report.Diagnostics)
}

func describeAll(text *mirror.Text, diagnostics []lspclient.Diagnostic) (described []*messages.Diagnostic) {
	for _, d := range diagnostics {
		described = append(described, &messages.Diagnostic{
			Severity: messages.Severities[d.Level()-protocol.DiagnosticSeverityError],
			Range:    text.UserRange(text.Span(d.Range)),
			Source:   string(d.Source),
			Code:     d.CodeText(),
			Message:  string(d.Message),
		})
	}
	return described
}
