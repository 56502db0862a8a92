package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// setup is what one ConfigureRequest came to. It is replaced, never changed.
type setup struct {
	request *messages.ConfigureRequest
	// config has the defaults for each row that is not in effect.
	config   *config.Config
	scopes   *config.ScopeRows
	catalog  *tools.Catalog
	inEffect []*messages.Row
	// mistakes are those of the rows that are enabled and have no form in effect.
	mistakes map[string]string
	problems []string
}

func newSetup(request *messages.ConfigureRequest) *setup {
	s := &setup{request: request, config: config.Default(), mistakes: map[string]string{}}
	for _, row := range request.GetRows() {
		s.read(row)
	}
	s.config.Apps.Folder = request.GetCwd()
	s.catalog = tools.New(s.config)
	s.scopes = s.settleScopes()
	return s
}

func (s *setup) read(row *messages.Row) {
	mistake := s.adopt(row)
	if mistake == nil {
		return
	}
	id := row.GetId()
	if earlier := rowNamed(s.request.GetLastInEffect(), id); earlier != nil && s.adopt(earlier) == nil {
		s.problems = append(s.problems, fmt.Sprintf("the %s row has a mistake, so its previous config stays in effect:\n%v", id, mistake))
		return
	}
	// Not the defaults: they might allow what the row means to forbid.
	s.mistakes[id] = fmt.Sprintf("the %s row has a mistake, and its tools will fail until it is mended:\n%v", id, mistake)
	s.problems = append(s.problems, s.mistakes[id])
}

// adopt reads every row afresh, since one with a mistake spoils the config that it is read into.
func (s *setup) adopt(row *messages.Row) error {
	c, rows := config.Default(), append(slices.Clip(s.inEffect), row)
	for _, r := range rows {
		if err := c.ReadRow(r.GetId(), []byte(r.GetConfigJson())); err != nil {
			return err
		}
	}
	if err := tree.Check(c); err != nil {
		return err
	}
	s.config, s.inEffect = c, rows
	return nil
}

func rowNamed(rows []*messages.Row, id string) *messages.Row {
	if i := slices.IndexFunc(rows, func(r *messages.Row) bool { return r.GetId() == id }); i >= 0 {
		return rows[i]
	}
	return nil
}

// enabled reports whether the harness has a row, even one with a mistake.
func (s *setup) enabled(row string) bool { return rowNamed(s.request.GetRows(), row) != nil }

// works reports whether a row is in effect.
func (s *setup) works(row string) bool { return rowNamed(s.inEffect, row) != nil }

// unusable says why a row's tools cannot run, if they cannot.
func (s *setup) unusable(row string) error {
	switch {
	case !s.enabled(row):
		return messages.Closed.Errorf("the %s row is disabled; the user can enable it in %s", row, config.RowFile)
	case !s.works(row):
		return messages.InvalidArgument.Errorf("%s", s.mistakes[row])
	}
	return nil
}

func (s *setup) followsEdits() bool { return s.works(config.LSPRow) && s.config.LSP.ErrorsAfterEdit }

// editBudget is how long an edit waits for a server, both before and after it.
func (s *setup) editBudget() time.Duration {
	return time.Duration(s.config.LSP.ErrorsAfterEditMs) * time.Millisecond
}

// hookMargin allows for a busy machine, beyond the longest that a hook means to wait.
const hookMargin = 5 * time.Second

func (s *setup) announcement() *messages.Announcement {
	a := &messages.Announcement{
		Problems:      strings.Join(s.problems, "\n"),
		RowsInEffect:  s.inEffect,
		HookTimeoutMs: uint32((lateBudgets*s.editBudget() + hookMargin).Milliseconds()),
	}
	if !s.enabled(config.LSPRow) {
		return a
	}
	a.Tools = s.toolOffers("lsp_", nil)
	a.Prompt = "The lsp_ tools: " + tools.Instructions
	if s.followsEdits() {
		a.Prompt += " The result of edit or write lists the errors that it introduced in that file, though not in others."
	}
	if s.works(config.LSPRow) {
		a.Watches = watches(s.followsEdits())
	}
	return a
}

// toolOffers describes the tools whose names start with prefix.
func (s *setup) toolOffers(prefix string, offers *messages.Offers) (all []*messages.ToolOffer) {
	for _, tool := range s.catalog.Tools(offers) {
		if strings.HasPrefix(tool.Name, prefix) {
			all = append(all, &messages.ToolOffer{
				Name: tool.Name, Description: tool.Description, InputSchemaJson: string(tool.InputSchema), ReadOnly: tool.ReadOnly,
			})
		}
	}
	return all
}

func (h *host) configure(ctx context.Context, request *messages.ConfigureRequest) error {
	h.configuring.Lock()
	defer h.configuring.Unlock()
	previous, next := h.setup.Load(), newSetup(request)
	if previous.request == nil && request.GetRespawns() > 0 {
		h.logger.Warn().Str("cause", request.GetLastExit()).Msg("the process before this one died")
	}
	for _, problem := range next.problems {
		if !slices.Contains(previous.problems, problem) {
			h.logger.Warn().Msg(problem)
		}
	}

	err := h.tree.Reconfigure(ctx, next.config)
	h.setup.Store(next)
	// A session's trust is settled when it opens, and its servers were started with it.
	if previous.works(config.LSPRow) != next.works(config.LSPRow) || !slices.Equal(previous.config.TrustedWorkspaces, next.config.TrustedWorkspaces) {
		h.sessions.closeAll()
		err = errors.Join(err, h.tree.StopServers(ctx))
	}
	return errors.Join(err, h.announce(ctx), h.settleFeatures(ctx))
}
