package profile

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// vscodeServers holds the JSON, CSS and HTML servers of Visual Studio Code.
var vscodeServers = Install{NPM: []string{"vscode-langservers-extracted@4.10.0"}}

var vscodeFailure = regexp.MustCompile(`Error while (computing diagnostics|validating|formatting).*`)

// vscodeStrategy pulls. These servers read one file at a time, and answer with
// an empty list after an exception, which they log first.
type vscodeStrategy struct {
	puller
	failure complaint
}

func (s *vscodeStrategy) Observe(method string, params []byte) {
	s.failure.note(vscodeFailure, method, params)
}

func (s *vscodeStrategy) Diagnose(ctx context.Context, _ *mirror.Visit, d *mirror.Document) (Report, error) {
	asked := time.Now()
	diagnostics, err := s.Pull(ctx, d.URI)
	if failure := s.failure.since(asked); failure != "" {
		return unconfirmed(diagnostics, s.Name+": "+failure), err
	}
	return confirmed(diagnostics), err
}

func (s *vscodeStrategy) Unformatted(_ context.Context, _ *mirror.Visit, d *mirror.Document) error {
	if failure := s.failure.since(d.Sent); failure != "" {
		return messages.LSPServerError.Errorf("%s cannot format %s: %s", s.Name, s.name(d.Path), failure)
	}
	return nil
}

// Reach counts every file with the name as unseen, since none is followed from another.
func (s *vscodeStrategy) Reach(ctx context.Context, _ *mirror.Visit, name string, uses bool) ([]string, error) {
	if !uses {
		return nil, nil
	}
	inside, outside, err := s.mentions(ctx, name)
	return slices.Concat(inside, outside), err
}

func (s *vscodeStrategy) Rename(ctx context.Context, v *mirror.Visit, r Rename) (lspclient.WorkspaceEdit, []string, error) {
	return s.renameWithin(ctx, v, r, s.Reach)
}
