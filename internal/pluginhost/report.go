package pluginhost

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/novelty"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// A report follows every edit, so it is kept far shorter than a tool's result.
const (
	maxReported     = 10
	maxMessageChars = 400
)

const stillChecking = " is still being checked for errors, and is not known to be clean; the result will follow."

// report words what an edit did to a file's errors. It is empty only for a file
// that is no server's business, or that is confirmed to have no new error. A
// late report was promised, and is never empty.
func report(path string, from origin, found finding, late bool) string {
	if found.err != nil {
		if messages.CodeOf(found.err) == messages.LSPNoServer && !late {
			return ""
		}
		return fmt.Sprintf("%s was not checked for errors: %v", path, found.err)
	}
	verdict := proto.CloneOf(found.verdict)
	all := verdict.GetDiagnostics()
	heading, footing := "New errors after your edit:\n", ""
	if from.known {
		verdict.Diagnostics = novelty.Introduced(from.errors, all, from.text, found.text)
	} else {
		heading = "Errors on the lines that you edited, which may be older than the edit:\n"
		verdict.Diagnostics = onNewLines(all, from.text, found.text)
		if others := len(all) - len(verdict.GetDiagnostics()); others > 0 {
			footing = fmt.Sprintf("Errors on other lines of %s, which may be older than your edit: %d; lsp_diagnostics lists them.", verdict.GetPath(), others)
		}
	}
	switch {
	case len(verdict.GetDiagnostics()) > 0:
		return heading + listed(verdict) + footing
	case verdict.GetStatus() != messages.StatusConfirmed:
		return "Your edit is not known to be clean:\n" + listed(verdict) + footing
	case late && footing == "":
		return fmt.Sprintf("Your edit of %s introduced no errors there.", verdict.GetPath())
	}
	return footing
}

// onNewLines returns the errors that start on a line which the old text does not have.
func onNewLines(all []*messages.Diagnostic, before, after string) []*messages.Diagnostic {
	old := map[string]bool{}
	for line := range strings.Lines(before) {
		old[strings.TrimSpace(line)] = true
	}
	lines := strings.Split(after, "\n")
	return slices.DeleteFunc(slices.Clone(all), func(d *messages.Diagnostic) bool {
		line := min(max(int(d.GetRange().GetStart().GetLine()), 1), len(lines))
		return old[strings.TrimSpace(lines[line-1])]
	})
}

// listed renders a verdict as lsp_diagnostics does, and cuts it in doing so.
func listed(verdict *messages.FileDiagnostics) string {
	total := len(verdict.GetDiagnostics())
	verdict.Diagnostics = verdict.GetDiagnostics()[:min(total, maxReported)]
	for _, d := range verdict.GetDiagnostics() {
		if message := []rune(d.GetMessage()); len(message) > maxMessageChars {
			d.Message = string(message[:maxMessageChars]) + "…"
		}
	}
	text := strings.TrimSpace(tools.DiagnosticsText("", &messages.DiagnosticsResult{Files: []*messages.FileDiagnostics{verdict}}, nil)) + "\n"
	if total > maxReported {
		text += fmt.Sprintf("  … and %d more; lsp_diagnostics lists them\n", total-maxReported)
	}
	return text
}
