package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// answers gives the files for each base name; any other name is not found.
type answers map[string][]*messages.FileDiagnostics

// rig runs commands with the real catalog, and answers in place of a tree.
type rig struct {
	answers  answers
	stdin    string
	terminal bool
	colour   bool

	mu             sync.Mutex
	asked          []string
	options        toolkeeper.Options
	sessionOptions toolkeeper.SessionOptions
	running        bool
}

func (r *rig) Call(_ context.Context, _ string, request proto.Message) (proto.Message, error) {
	path := request.(*messages.DiagnosticsRequest).GetFilePath()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, path)
	files, ok := r.answers[filepath.Base(path)]
	if !ok {
		return nil, messages.FSNotFound.Errorf("no such file")
	}
	return &messages.DiagnosticsResult{Files: files}, nil
}

type rigSession struct{ rig *rig }

func (s rigSession) Call(ctx context.Context, name string, arguments json.RawMessage) (*toolkeeper.Result, error) {
	result, err := tools.New(config.Default()).Call(ctx, s.rig, name, arguments)
	return (*toolkeeper.Result)(result), err
}

func (s rigSession) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	return s.rig.Call(ctx, "", request)
}

func (rigSession) ServeMCP(context.Context, io.ReadCloser, io.Writer) error {
	return errors.New("bad frame")
}

type outcome struct {
	status         int
	stdout, stderr string
}

func (r *rig) run(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	newStream := func(out io.Writer) *stream {
		return &stream{out: out, terminal: r.terminal, colour: r.colour, width: func() int { return 50 }}
	}
	a := &app{stdin: io.NopCloser(strings.NewReader(r.stdin)), stdout: newStream(&stdout), stderr: newStream(&stderr)}
	a.open = func(options toolkeeper.Options, sessionOptions toolkeeper.SessionOptions) (session, func(), error) {
		r.options, r.sessionOptions, r.running = options, sessionOptions, true
		return rigSession{r}, func() { r.running = false }, nil
	}
	status := a.run(t.Context(), args)
	if r.running {
		t.Errorf("%q left the tree running", args)
	}
	return outcome{status, stdout.String(), stderr.String()}
}

func verdict(path, status string, diagnostics ...*messages.Diagnostic) *messages.FileDiagnostics {
	file := &messages.FileDiagnostics{Path: path, Status: status, Servers: []string{"s"}, Diagnostics: diagnostics}
	if status != messages.StatusConfirmed {
		file.Reason = "why"
	}
	return file
}

func problem(severity string, line, character, endLine, endCharacter int32) *messages.Diagnostic {
	return &messages.Diagnostic{Severity: severity, Message: "m", Range: &messages.Range{
		Start: &messages.Position{Line: line, Character: character},
		End:   &messages.Position{Line: endLine, Character: endCharacter},
	}}
}

func writeFile(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestUsage(t *testing.T) {
	for args, want := range map[string]outcome{
		"":                       {0, "Commands:", ""},
		"check --help":           {0, "$TOOLKEEPER_CONFIG", ""},
		"call -h":                {0, "Exits with 1", ""},
		"version":                {0, "toolkeeper ", ""},
		"chek":                   {2, "", "Did you mean this?"},
		"call":                   {2, "", "call TOOL [JSON]"},
		"install":                {2, "", "install SERVER..."},
		"check --format xml":     {2, "", "text, json, sarif"},
		"mcp --mode all":         {2, "", "read-only"},
		"mcp --log-level x":      {2, "", "debug"},
		"completion bsh":         {2, "", "bsh"},
		"completion":             {2, "", "name bash"},
		"serve --mode read-only": {2, "", "needs --http"},
		"doctor --shared":        {2, "", "unknown flag"},
		"mcp":                    {1, "", "the MCP connection broke: bad frame"},
	} {
		got := new(rig).run(t, strings.Fields(args)...)
		if got.status != want.status || !strings.Contains(got.stdout, want.stdout) || !strings.Contains(got.stderr, want.stderr) ||
			want.stdout == "" && got.stdout != "" {
			t.Errorf("%q: got %+v, want %+v", args, got, want)
		}
	}
}

func TestFlagsReachTheSession(t *testing.T) {
	r := &rig{}
	r.run(t, "check", "--workspace", "w", "--config", "c.yaml", "--mode", "read-only", "--trust")
	if want := (toolkeeper.SessionOptions{Workspace: "w", Mode: messages.Mode_MODE_READ_ONLY, Trust: true, Brief: true}); r.sessionOptions != want || r.options.ConfigFile != "c.yaml" {
		t.Errorf("got %+v and %q", r.sessionOptions, r.options.ConfigFile)
	}
	for args, want := range map[string]zerolog.Level{
		"mcp": zerolog.WarnLevel, "check": zerolog.ErrorLevel, "call x": zerolog.ErrorLevel, "check --log-level debug": zerolog.DebugLevel,
	} {
		if r.run(t, strings.Fields(args)...); r.options.Logger.GetLevel() != want {
			t.Errorf("%q logs at %v, want %v", args, r.options.Logger.GetLevel(), want)
		}
	}
}

func TestAConfigMistakeStopsTheCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	writeFile(t, path, "lsp:\n  timeout: 1\n")
	var stdout, stderr bytes.Buffer
	a := &app{stdout: &stream{out: &stdout}, stderr: &stream{out: &stderr}, open: openSession}
	if status := a.run(t.Context(), []string{"check", "--config", path}); status != 2 || stdout.Len() > 0 || !strings.Contains(stderr.String(), path+":2: lsp.timeout:") {
		t.Errorf("got %d, %q, %q", status, &stdout, &stderr)
	}
}

func TestCall(t *testing.T) {
	r := &rig{answers: answers{"a": {verdict("a", "confirmed", problem("error", 1, 1, 1, 1))}, "e": nil}, stdin: "\uFEFF{\"file_path\": \"e\"}\r\n"}
	for args, want := range map[string]outcome{
		`lsp_diagnostics {"file_path":"a"}`:        {0, "a: 1 error (s)\n  error 1:1: m\n", ""},
		`lsp_diagnostics - --json`:                 {0, `{"files":[],"omitted_files":0}` + "\n", ""},
		`lsp_diagnostics {"file_path":"b"}`:        {1, "", "FS_NOT_FOUND: no such file\n"},
		`lsp_diagnostics {"file_path":"b"} --json`: {1, `{"error":{"code":"FS_NOT_FOUND","message":"no such file"}}` + "\n", "FS_NOT_FOUND: no such file\n"},
		`lsp_format`: {1, "", "INVALID_ARGUMENT: file_path is missing; give a string\n"},
	} {
		if got := r.run(t, strings.Fields("call "+args)...); got != want {
			t.Errorf("%s: got %+v, want %+v", args, got, want)
		}
	}
	if got := r.run(t, "call", "nope"); got.status != 1 || !strings.Contains(got.stderr, "lsp_diagnostics, lsp_format") {
		t.Errorf("an unknown tool: %+v", got)
	}
}
