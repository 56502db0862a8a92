package lsp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/lsproute"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// settings is one configuration. A call keeps the one that it began with.
type settings struct {
	table  *lsproute.Table
	limits *config.LSP
	// editions end the keys of the children, so that a server whose settings
	// have changed is another child.
	editions map[*lsproute.Server]string
}

func newSettings(table *lsproute.Table, limits *config.LSP) *settings {
	s := &settings{table: table, limits: limits, editions: map[*lsproute.Server]string{}}
	for _, server := range table.Servers() {
		s.editions[server] = edition(server.Server, limits)
	}
	return s
}

// edition digests all that a process is started with.
func edition(entry config.Server, limits *config.LSP) string {
	entry.FileGlobs, entry.ProjectMarkers = nil, nil // they only route
	// An entry holds nothing that JSON cannot.
	encoded, _ := json.Marshal([]any{entry, limits.MaxDocumentBytes, limits.IdleTimeoutMs, limits.MaxMemoryMB})
	return fmt.Sprintf("%.6x", sha256.Sum256(encoded))
}

// patience is the timeoutMs that is in force now.
func (s *Service) patience() time.Duration { return milliseconds(s.current.Load().limits.TimeoutMs) }

// Reconfigure applies to the calls that begin after it. It stops the servers
// whose settings are no longer in force, and no others.
func (s *Service) Reconfigure(ctx context.Context, table *lsproute.Table, limits *config.LSP) error {
	next := newSettings(table, limits)
	s.current.Store(next)
	if err := s.supervisor.SetMaxLive(Kind, limits.MaxServers); err != nil {
		return err
	}
	return s.stopUnless(ctx, func(child *messages.ChildStatus) bool {
		for _, edition := range next.editions {
			if strings.HasSuffix(child.GetKey(), edition) {
				return true
			}
		}
		return false
	})
}

// StopServers stops every server. A later call starts what it needs.
func (s *Service) StopServers(ctx context.Context) error {
	return s.stopUnless(ctx, func(*messages.ChildStatus) bool { return false })
}

func (s *Service) stopUnless(ctx context.Context, keep func(*messages.ChildStatus) bool) error {
	children, err := s.supervisor.Status(ctx)
	if err != nil {
		return err
	}
	var stops errgroup.Group
	for _, child := range children {
		if child.GetKind() == Kind && !keep(child) {
			stops.Go(func() error { return s.supervisor.Retire(ctx, Kind, child.GetKey()) })
		}
	}
	return stops.Wait()
}
