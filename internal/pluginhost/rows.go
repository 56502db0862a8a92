package pluginhost

import (
	"cmp"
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

const lspRow = "lsp"

// featurelessRows take no key yet. They exist because the harness says nothing
// about a patch for a row that does not.
var featurelessRows = []string{"ide-context", "mcp-apps", "wsl-shell", "wsl-fs"}

// setup is what one ConfigureRequest came to. It is replaced, never changed.
type setup struct {
	request *messages.ConfigureRequest
	// catalog is nil while the lsp row is disabled.
	catalog *tools.Catalog
	// config is nil then too, and while the row has a mistake and no earlier form.
	config   *config.Config
	inEffect []*messages.Row
	problems []string
}

func newSetup(request *messages.ConfigureRequest) *setup {
	s := &setup{request: request}
	for _, row := range request.GetRows() {
		switch id := row.GetId(); {
		case id == lspRow:
			s.readLSP(row)
		case slices.Contains(featurelessRows, id):
			s.reportKeys(row)
		default:
			s.problem("the row %q is not in effect: toolkeeper has only the rows %s, %s", id, lspRow, strings.Join(featurelessRows, ", "))
		}
	}
	return s
}

func (s *setup) problem(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

func (s *setup) readLSP(row *messages.Row) {
	mistake := s.adopt(row)
	if mistake == nil {
		return
	}
	earlier := s.request.GetLastInEffect()
	if i := slices.IndexFunc(earlier, func(r *messages.Row) bool { return r.GetId() == lspRow }); i >= 0 && s.adopt(earlier[i]) == nil {
		s.problem("the lsp row has a mistake, so its previous config stays in effect:\n%v", mistake)
		return
	}
	// Not the defaults: they might start a server that the row means to disable.
	s.catalog = tools.New(config.Default())
	s.problem("the lsp row has a mistake, and the lsp_ tools will fail until it is mended:\n%v", mistake)
}

func (s *setup) adopt(row *messages.Row) error {
	c, err := config.ParseLSPRow([]byte(row.GetConfigJson()))
	if err == nil {
		err = tree.Check(c)
	}
	if err == nil {
		s.config, s.catalog, s.inEffect = c, tools.New(c), append(s.inEffect, row)
	}
	return err
}

func (s *setup) reportKeys(row *messages.Row) {
	keys, err := config.RowKeys(row.GetId(), []byte(row.GetConfigJson()))
	if err != nil {
		s.problem("%v", err)
	} else if len(keys) > 0 {
		s.problem("the %s row has no features in this release, so these keys are not in effect: %s", row.GetId(), strings.Join(keys, ", "))
	}
}

// unusable says why the lsp_ tools cannot run, if they cannot.
func (s *setup) unusable() error {
	switch {
	case s.catalog == nil:
		return messages.Closed.Errorf("the lsp row is disabled; the user can enable it in %s", config.RowFile)
	case s.config == nil:
		return messages.InvalidArgument.Errorf("%s", strings.Join(s.problems, "\n"))
	}
	return nil
}

func (s *setup) followsEdits() bool { return s.config != nil && s.config.LSP.ErrorsAfterEdit }

// editBudget is how long an edit waits for a server, both before and after it.
func (s *setup) editBudget() time.Duration {
	return time.Duration(cmp.Or(s.config, config.Default()).LSP.ErrorsAfterEditMs) * time.Millisecond
}

func (s *setup) trusted() []string {
	if s.config == nil {
		return nil
	}
	return s.config.TrustedWorkspaces
}

// hookMargin allows for a busy machine, beyond the longest that a hook means to wait.
const hookMargin = 5 * time.Second

func (s *setup) announcement() *messages.Announcement {
	a := &messages.Announcement{
		Problems:      strings.Join(s.problems, "\n"),
		RowsInEffect:  s.inEffect,
		HookTimeoutMs: uint32((lateBudgets*s.editBudget() + hookMargin).Milliseconds()),
	}
	if s.catalog == nil {
		return a
	}
	for _, tool := range s.catalog.Tools() {
		a.Tools = append(a.Tools, &messages.ToolOffer{
			Name: tool.Name, Description: tool.Description, InputSchemaJson: string(tool.InputSchema), ReadOnly: tool.ReadOnly,
		})
	}
	a.Prompt = "The lsp_ tools: " + tools.Instructions
	if s.followsEdits() {
		a.Prompt += " The result of edit or write lists the errors that it introduced in that file, though not in others."
	}
	if s.config != nil {
		a.Watches = watches(s.followsEdits())
	}
	return a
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

	var err error
	if next.config != nil {
		err = h.tree.Reconfigure(ctx, next.config)
	}
	h.setup.Store(next)
	// A session's trust is settled when it opens, and its servers were started with it.
	if next.config == nil || !slices.Equal(previous.trusted(), next.trusted()) {
		h.sessions.closeAll()
		err = errors.Join(err, h.tree.StopServers(ctx))
	}
	return errors.Join(err, h.shim.Call(ctx, next.announcement(), &messages.Done{}))
}
