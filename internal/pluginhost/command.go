package pluginhost

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/internal/treeview"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const logLines = 40

// command answers /toolkeeper. The harness shows the first line alone until the
// user opens the rest, so that line is a summary.
func (h *host) command(ctx context.Context, input string) (string, error) {
	children, err := h.tree.Status(ctx)
	if err != nil {
		return "", err
	}
	verb, name, _ := strings.Cut(strings.TrimSpace(input), " ")
	name = strings.TrimSpace(name)
	switch {
	case (verb == "" || verb == "status") && name == "":
		return h.status(children), nil
	case verb == "logs" && name == "":
		return h.ownLog()
	case verb != "logs" && verb != "restart" || name == "":
		return "", messages.InvalidArgument.Errorf(
			"use /toolkeeper, /toolkeeper logs [CHILD] or /toolkeeper restart CHILD, where CHILD is a name or a pid from the tree")
	}
	if children, err = treeview.Select(children, name); err != nil {
		return "", err
	}
	if verb == "logs" {
		return treeview.Logs(children), nil
	}
	var out strings.Builder
	for _, child := range children {
		if err := h.tree.Restart(ctx, child); err != nil {
			return "", err
		}
		fmt.Fprintln(&out, "restarted", treeview.Label(child))
	}
	return out.String(), nil
}

func (h *host) status(children []*messages.ChildStatus) string {
	now := h.setup.Load()
	var out strings.Builder
	out.WriteString(treeview.Summary(children))
	if len(now.problems) > 0 {
		out.WriteString("; the configuration has problems\n" + strings.Join(now.problems, "\n"))
	}
	var rows []string
	for _, row := range now.request.GetRows() {
		rows = append(rows, row.GetId())
	}
	fmt.Fprintf(&out, "\n%stoolkeeper %s: pid %d, sessions %d\nrows: %s\nlog: %s\n",
		treeview.Draw(children, time.Now()), version.String(), os.Getpid(), h.sessions.count(), strings.Join(rows, ", "), h.log.Path)
	if respawns := now.request.GetRespawns(); respawns > 0 {
		fmt.Fprintf(&out, "respawns %d; the last process %s\n", respawns, now.request.GetLastExit())
	}
	return out.String()
}

func (h *host) ownLog() (string, error) {
	lines, err := h.log.Tail(logLines)
	if err != nil {
		return "", messages.FSIOError.Errorf("cannot read the log: %v", err)
	}
	var out strings.Builder
	fmt.Fprintln(&out, "the end of", h.log.Path)
	readable := zerolog.ConsoleWriter{Out: &out, NoColor: true, TimeFormat: time.DateTime}
	for _, line := range lines {
		if _, err := io.WriteString(readable, line); err != nil {
			out.WriteString(line) // a kill may have cut it short
		}
	}
	return out.String(), nil
}
