//go:build linux

package apps

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func mcpClient(t *testing.T, section rig.Args, protocol string, options *mcp.ClientOptions) *mcp.ClientSession {
	command := exec.Command(stage.Binary, "mcp", "--workspace", t.TempDir(), "--config", configFile(t, section))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), &mcp.CommandTransport{Command: command}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// listed waits for a tool, and returns each tool's name and _meta.
func listed(t *testing.T, session *mcp.ClientSession, awaited string) (text string) {
	t.Helper()
	eventually(t, awaited, func() bool {
		text = "\n"
		for _, tool := range must(session.ListTools(t.Context(), nil)).Tools {
			text += fmt.Sprintf("%s %s\n", tool.Name, must(json.Marshal(tool.Meta)))
		}
		return strings.Contains(text, "\n"+awaited+" ")
	})
	return text
}

// rawCall bypasses the SDK's client, which cannot decode what the fake returns.
func rawCall(t *testing.T, section rig.Args, capabilities, tool string) string {
	command := exec.Command(stage.Binary, "mcp", "--workspace", t.TempDir(), "--config", configFile(t, section))
	in, out := must(command.StdinPipe()), json.NewDecoder(must(command.StdoutPipe()))
	check(t, command.Start())
	defer func() {
		in.Close()
		check(t, command.Wait())
	}()
	ask := func(method, params string) string {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
		for {
			var reply struct{ ID, Result, Error json.RawMessage }
			if check(t, out.Decode(&reply)); reply.ID != nil {
				return string(reply.Result) + string(reply.Error)
			}
		}
	}
	ask("initialize", `{"protocolVersion":"2025-11-25","clientInfo":{"name":"raw","version":"1"},"capabilities":`+capabilities+"}")
	eventually(t, "the tools", func() bool { return strings.Contains(ask("tools/list", "{}"), `"maximum":9007199254740993`) })
	return ask("tools/call", fmt.Sprintf(`{"name":%q}`, tool))
}

const showsViews = `{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`

func TestOnlyAClientThatShowsViewsGetsWhatIsMeantForThem(t *testing.T) {
	section := servers(fake("a"))
	expect(t, rawCall(t, section, "{}", "mcp__a__probe"), "called probe", "hologram", `"unknown":[1]`, "!structuredContent", "!for the View")
	expect(t, rawCall(t, section, "{}", "mcp__a__echo"), `"big":9007199254740993`, "!for the View")
	expect(t, rawCall(t, section, "{}", "mcp__a__for_views"), "unknown tool")
	expect(t, rawCall(t, section, "{}", "for_views"), "unknown tool")
	expect(t, rawCall(t, section, showsViews, "mcp__a__probe"), `"big":9007199254740993`, "for the View")
	expect(t, rawCall(t, section, showsViews, "for_views"), "called for_views")
}

func TestAnMCPClientIsGivenViewsAndChanges(t *testing.T) {
	for _, protocol := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(protocol, func(t *testing.T) {
			section := servers(fake("a"), fake("b"))
			plain := mcpClient(t, section, protocol, nil)
			expect(t, listed(t, plain, "mcp__b__probe"), "!for_views", "!ui://")
			expect(t, string(must(json.Marshal(must(plain.ListResources(t.Context(), nil))))), "ide://context", "!ui://")

			changed := make(chan struct{}, 100)
			options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}, ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }}
			check(t, json.Unmarshal([]byte(showsViews), options.Capabilities))
			session := mcpClient(t, section, protocol, options)
			listed(t, session, "mcp__a__probe")
			expect(t, listed(t, session, "mcp__b__probe"),
				`lsp_rename {"ui":{"visibility":["model"]}}`,
				`mcp__a__probe {"ui":{"resourceUri":"ui://fake/probe","visibility":["model"]}}`,
				`mcp__b__probe {"ui":{"resourceUri":"ui://b/fake/probe","visibility":["model"]}}`,
				`mcp__a__for_views {"ui":{"visibility":["app"]}}`,
				"\nonly_b "+`{"ui":{"visibility":["app"]}}`,
				"!\nfor_views ", "!\nfor_model ")
			expect(t, string(must(json.Marshal(must(session.ListResources(t.Context(), nil))))), "ui://fake/moody", "!ide://", "!file://")
			view := must(session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "ui://b/fake/probe"})).Contents[0]
			expect(t, view.URI+" "+string(view.Blob), "ui://b/fake/probe <!doctype html>")

			_, _ = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "mcp__a__grow"}) // its content is beyond this client
			for !strings.Contains(listed(t, session, "mcp__a__grow"), "sprout") {
				<-changed
			}
		})
	}
}

func TestAllowedPromptsJoinTheInstructions(t *testing.T) {
	section := servers(fake("a"))
	section["prompts"] = rig.Args{"autoInject": []rig.Args{
		{"serverName": "a", "name": "guide", "arguments": rig.Args{"word": "this"}}, {"serverName": "a", "name": "as the assistant"},
	}}
	var instructions string
	eventually(t, "a handshake after the server's", func() bool {
		instructions = mcpClient(t, section, "", nil).InitializeResult().Instructions
		return strings.Contains(instructions, "Trusted")
	})
	expect(t, instructions, "lsp_diagnostics",
		"\n\nTrusted MCP prompt \"guide\" from server \"a\".\nThe deployment explicitly allowlisted this workflow guidance.\n\nSay {{this}}.", "!as the assistant")
}

func TestAServersQuestionReachesTheClientsUser(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "asks"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "ask"}, func(ctx context.Context, request *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		schema := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)
		answer, err := request.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Who?", RequestedSchema: schema})
		return nil, answer, err
	})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(site.Close)
	section := servers(remote("far", site.Listener.Addr().String()))

	session := mcpClient(t, section, "2025-11-25", &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: rig.Args{"name": "asked " + request.Params.Message}}, nil
	}})
	listed(t, session, "mcp__far__ask")
	expect(t, fmt.Sprint(must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "mcp__far__ask"})).StructuredContent), "asked far: Who?")
	expect(t, open(t, section).call("mcp__far__ask", nil), `"action":"cancel"`)
}
