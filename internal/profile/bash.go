package profile

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var bashLanguageServer = &Profile{
	Name:       "bash-language-server",
	Command:    "bash-language-server",
	Args:       []string{"start"},
	Install:    Install{NPM: []string{"bash-language-server@5.8.1"}},
	Extensions: extensions("shellscript", ".sh", ".bash"),
	Prepare: func(_ context.Context, launch *Launch) error {
		// Its log is its only word that a check did not run.
		launch.Configuration = object{"bashIde": object{"logLevel": "info"}}
		return nil
	},
	// A script may source a file of any name.
	Rules: mirror.Rules{Related: []string{"*"}, OpenChanged: true},
	Strategy: func(s *Server) Strategy {
		b := &bashStrategy{puller: puller{s}}
		b.absentTools = slices.DeleteFunc([]string{"shellcheck", "shfmt"}, b.onPath)
		return b
	},
}

var (
	shellcheckFailure = regexp.MustCompile(`Error while linting.*|ShellCheck: timed out after \w+`)
	shellcheckMissing = regexp.MustCompile(`ShellCheck: disabling linting|ShellCheck linting is disabled`)
	shfmtFailure      = regexp.MustCompile(`Error while formatting.*`)
)

// bashStrategy waits for the one push that follows shellcheck's run on a
// version. The push is empty if that run failed or never began.
type bashStrategy struct {
	puller
	settings                           settingsRequest
	lintFailure, noLint, formatFailure complaint
	// absentTools were not on the PATH at the start.
	absentTools []string
}

func (b *bashStrategy) Observe(method string, params []byte) {
	b.settings.note(method)
	b.lintFailure.note(shellcheckFailure, method, params)
	b.noLint.note(shellcheckMissing, method, params)
	b.formatFailure.note(shfmtFailure, method, params)
}

// Warm matters because it checks only the last document opened before then.
func (b *bashStrategy) Warm(ctx context.Context) error { return b.settings.await(ctx, b.Server) }

func (b *bashStrategy) onPath(tool string) bool {
	_, found := b.Env.LookPath(tool, filepath.SplitList(b.Env.Variables().Get("PATH")))
	return found
}

func (b *bashStrategy) Changed(changes []mirror.Change) { b.requireOpened(changes) }

// Settle starts afresh once a missing tool is installed: the server looks only once.
func (b *bashStrategy) Settle(context.Context) error {
	if i := slices.IndexFunc(b.absentTools, b.onPath); i >= 0 {
		b.Abandon(fmt.Errorf("%w: %s was installed", mirror.ErrStale, b.absentTools[i]))
		return b.Err()
	}
	return nil
}

func (b *bashStrategy) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	d = v.Reopen(d, b.lintFailure.since(d.Sent) != "")
	var push lspclient.Push
	err := b.Await(ctx, func() bool {
		push = b.Pushed(d.Path)
		return push.Version >= d.Version || b.lintFailure.since(d.Sent) != ""
	})
	switch failure := b.lintFailure.since(d.Sent); {
	case err != nil:
		return Report{}, err
	case b.noLint.since(time.Time{}) != "":
		return notChecked("shellcheck was not found; install it with: apt install shellcheck (or brew install shellcheck)"), nil
	case failure != "":
		return unconfirmed(nil, b.Name+": "+failure), nil
	case slices.ContainsFunc(push.Diagnostics, func(d lspclient.Diagnostic) bool { return d.CodeText() == "SC1071" }):
		return notChecked("shellcheck does not know the shell that its first line names"), nil
	}
	return confirmed(push.Diagnostics), nil
}

// Reach counts a file as unseen even though it opens it: the server follows only
// "source" lines that name a file outright.
func (b *bashStrategy) Reach(ctx context.Context, v *mirror.Visit, name string, uses bool) ([]string, error) {
	inside, outside, err := b.mentions(ctx, name)
	opened, _ := b.capped(inside)
	openAll(ctx, v, opened)
	if !uses {
		return nil, err
	}
	return slices.Concat(inside, outside), err
}

func (b *bashStrategy) Rename(ctx context.Context, v *mirror.Visit, r Rename) (lspclient.WorkspaceEdit, []string, error) {
	return b.renameWithin(ctx, v, r, b.Reach)
}

// Unformatted always has a failure to explain: shfmt's output comes as an edit
// even when it changes nothing.
func (b *bashStrategy) Unformatted(ctx context.Context, _ *mirror.Visit, d *mirror.Document) error {
	if failure := b.formatFailure.since(d.Sent); failure != "" {
		return messages.LSPServerError.Errorf("%s cannot format %s: %s", b.Name, b.name(d.Path), failure)
	}
	if err := b.Settle(ctx); err != nil {
		return err
	}
	return messages.LSPCommandNotFound.Errorf("%s formats with shfmt, which was not found; install it with: go install mvdan.cc/sh/v3/cmd/shfmt@latest (or apt install shfmt)", b.Name)
}
