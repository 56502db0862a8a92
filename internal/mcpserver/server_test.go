package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// backend does some work, then finds the file clean.
type backend func(ctx context.Context) error

func (b backend) Call(ctx context.Context, _ string, request proto.Message) (proto.Message, error) {
	if _, asked := request.(*messages.OffersRequest); asked {
		return &messages.Offers{}, nil
	}
	file := &messages.FileDiagnostics{Path: "a.go", Status: messages.StatusConfirmed, Servers: []string{"gopls"}}
	return &messages.DiagnosticsResult{Files: []*messages.FileDiagnostics{file}}, b(ctx)
}

func never() <-chan struct{} { return nil }

func idle(context.Context) error { return nil }

// serve returns a function that waits for the server to end without an error.
func serve(ctx context.Context, t testing.TB, transport mcp.Transport, b backend) (wait func()) {
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := Serve(ctx, transport, Source{func() *tools.Catalog { return tools.New(config.Default()) }, b, never}, zerolog.Nop()); err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	t.Cleanup(serving.Wait)
	return serving.Wait
}

func connect(t *testing.T, b backend, options *mcp.ClientOptions) *mcp.ClientSession {
	return connectAs(t, "test", b, options)
}

func connectAs(t *testing.T, name string, b backend, options *mcp.ClientOptions) *mcp.ClientSession {
	near, far := mcp.NewInMemoryTransports()
	serve(t.Context(), t, far, b)
	client, err := mcp.NewClient(&mcp.Implementation{Name: name}, options).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func diagnostics() *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: "lsp_diagnostics", Arguments: map[string]any{"file_path": "a.go"}}
}

func TestToolsAreListedWithAnnotationsAndInstructions(t *testing.T) {
	client := connect(t, idle, nil)
	listed, err := client.ListTools(t.Context(), nil)
	if err != nil || len(listed.Tools) != len(tools.New(config.Default()).Tools(nil)) {
		t.Fatalf("ListTools = %v, %v", listed, err)
	}
	for _, tool := range listed.Tools {
		reads := slices.Contains([]string{"lsp_diagnostics", "lsp_symbols", "lsp_navigate", "lsp_hover", "ide_context"}, tool.Name)
		if a := tool.Annotations; a.ReadOnlyHint != reads || *a.DestructiveHint == reads || *a.OpenWorldHint || tool.Title == "" {
			t.Errorf("%s: %+v", tool.Name, a)
		}
		if !strings.Contains(client.InitializeResult().Instructions, tool.Name) {
			t.Errorf("the instructions do not mention %s", tool.Name)
		}
	}
}

func TestAClientThatWouldHideTheTextGetsNothingElse(t *testing.T) {
	for _, name := range []string{"claude-code", "codex-mcp-client", "Visual Studio Code", "Visual Studio Code - Insiders"} {
		result, err := connectAs(t, name, idle, nil).CallTool(t.Context(), diagnostics())
		if err != nil || result.StructuredContent != nil || result.Content[0].(*mcp.TextContent).Text != "a.go: no diagnostics (gopls)" {
			t.Errorf("%s gets %+v, %v", name, result, err)
		}
	}
}

func TestResultsAndFailuresCarryTextAndStructure(t *testing.T) {
	for _, test := range []struct {
		failure          error
		call             *mcp.CallToolParams
		text, structured string
	}{
		{nil, diagnostics(), "a.go: no diagnostics (gopls)", `"diagnostics":[]`},
		{messages.LSPTimeout.Errorf("slow; wait"), diagnostics(), "LSP_TIMEOUT: slow; wait", `{"error":{"code":"LSP_TIMEOUT","message":"slow; wait"}}`},
		{io.EOF, diagnostics(), "INTERNAL: EOF", `"code":"INTERNAL"`},
		{nil, &mcp.CallToolParams{Name: "lsp_format"}, "INVALID_ARGUMENT: file_path is missing; give a string", `"code":"INVALID_ARGUMENT"`},
	} {
		result, err := connect(t, func(context.Context) error { return test.failure }, nil).CallTool(t.Context(), test.call)
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		structured, _ := json.Marshal(result.StructuredContent)
		if text != test.text || !strings.Contains(string(structured), test.structured) || result.IsError == strings.HasPrefix(text, "a.go") {
			t.Errorf("got %q, %s, isError %v; want %q, %s", text, structured, result.IsError, test.text, test.structured)
		}
	}
}

func TestProgressGrowsAndGoesOnlyToThoseWhoAsk(t *testing.T) {
	seen := make(chan string, 4)
	client := connect(t, func(ctx context.Context) error {
		supervisor.ReportProgress(ctx, &messages.Progress{Message: "indexing", Percent: new(uint32(90))})
		supervisor.ReportProgress(ctx, &messages.Progress{Message: "checking", Percent: new(uint32(10))})
		return nil
	}, &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		seen <- fmt.Sprintf("%v %v %s", r.Params.ProgressToken, r.Params.Progress, r.Params.Message)
	}})
	asking := diagnostics()
	asking.SetProgressToken("t")
	for _, call := range []*mcp.CallToolParams{diagnostics(), asking} {
		if _, err := client.CallTool(t.Context(), call); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range []string{"t 1 indexing, 90%", "t 2 checking, 10%"} {
		if got := <-seen; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCallsOverlap(t *testing.T) {
	var arrived, calls sync.WaitGroup
	arrived.Add(8)
	client := connect(t, func(context.Context) error { arrived.Done(); arrived.Wait(); return nil }, nil)
	for range 8 {
		calls.Go(func() {
			if result, err := client.CallTool(t.Context(), diagnostics()); err != nil || result.IsError {
				t.Errorf("CallTool = %v, %v", result, err)
			}
		})
	}
	calls.Wait()
}

func TestCancellingACallReachesTheBackend(t *testing.T) {
	calling, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	client := connect(t, func(ctx context.Context) error { cancel(); <-ctx.Done(); close(ended); return ctx.Err() }, nil)
	if _, err := client.CallTool(calling, diagnostics()); err == nil {
		t.Error("a cancelled call succeeded")
	}
	<-ended
	if _, err := client.ListTools(t.Context(), nil); err != nil {
		t.Errorf("the connection did not survive: %v", err)
	}
}

const callLine = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lsp_diagnostics","arguments":{"file_path":"a.go"}}}` + "\n"

// piped serves over the system's pipes, and has shaken hands when it returns.
func piped(ctx context.Context, t testing.TB, b backend) (requests *os.File, responses *bufio.Reader, wait func()) {
	pipe := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { r.Close(); w.Close() })
		return r, w
	}
	stdin, requests := pipe()
	answers, stdout := pipe()
	wait = serve(ctx, t, &mcp.IOTransport{Reader: stdin, Writer: stdout}, b)
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	responses = bufio.NewReader(answers)
	if line, err := responses.ReadString('\n'); !strings.Contains(line, `"toolkeeper"`) {
		t.Fatalf("initialize: %q, %v", line, err)
	}
	return requests, responses, wait
}

func TestServeEndsCleanlyAfterTheCallsUnderWay(t *testing.T) {
	for _, cause := range []string{"end of input", "context"} {
		ctx, cancel := context.WithCancel(t.Context())
		started, ended := make(chan struct{}), false
		requests, _, wait := piped(ctx, t, func(ctx context.Context) error { close(started); <-ctx.Done(); ended = true; return ctx.Err() })
		fmt.Fprint(requests, callLine)
		<-started
		if cause == "context" {
			cancel()
		} else {
			requests.Close()
		}
		if wait(); !ended {
			t.Errorf("%s: Serve returned before its call", cause)
		}
		cancel()
	}
}

// BenchmarkCall is what the protocol, the catalog and two pipes add to a call.
func BenchmarkCall(b *testing.B) {
	requests, responses, _ := piped(b.Context(), b, idle)
	b.ReportAllocs()
	for b.Loop() {
		fmt.Fprint(requests, callLine)
		if line, err := responses.ReadString('\n'); !strings.Contains(line, "no diagnostics") {
			b.Fatal(line, err)
		}
	}
}
