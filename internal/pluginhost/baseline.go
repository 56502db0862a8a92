package pluginhost

import (
	"context"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// origin is a file before an edit. The zero value says that nothing is known of it.
type origin struct {
	text string
	// errors are what a server confirmed for that text, if known is set.
	errors []*messages.Diagnostic
	known  bool
}

// finding is the servers' verdict on a text, cut down to errors, or why there is none.
type finding struct {
	text    string
	verdict *messages.FileDiagnostics
	err     error
}

// maxExaminations bounds the attempts on a file that keeps changing.
const maxExaminations = 3

// examine asks for a file's errors.
func (f *follower) examine(ctx context.Context, path string, under *setup) finding {
	// This fails for a file that has no server, whatever else is wrong with it.
	if _, err := f.backend.Call(ctx, "warm", &messages.WarmRequest{FilePath: path}); err != nil {
		return finding{err: err}
	}
	for range maxExaminations {
		text, err := f.text(ctx, path, under)
		if err != nil {
			return finding{err: err}
		}
		result, err := f.backend.Call(ctx, "errors_after_edit", &messages.DiagnosticsRequest{FilePath: path})
		if err != nil {
			return finding{err: err}
		}
		// A server reads the disk when it gets to the request, perhaps after the next edit.
		if again, err := f.text(ctx, path, under); err != nil || again != text {
			continue
		}
		verdict := result.(*messages.DiagnosticsResult).GetFiles()[0]
		verdict.Diagnostics = slices.DeleteFunc(verdict.Diagnostics, func(d *messages.Diagnostic) bool { return d.Rank() > 0 })
		return finding{text: text, verdict: verdict}
	}
	return finding{err: messages.FSIOError.Errorf("it kept changing while it was checked; call lsp_diagnostics once it is still")}
}

func (f *follower) text(ctx context.Context, path string, under *setup) (string, error) {
	raw, err := f.files.ReadFile(ctx, path, under.config.LSP.MaxDocumentBytes)
	if err != nil {
		return "", err
	}
	file, err := textfile.Decode(path, raw)
	return file.Text, err
}
