package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestTheAppsRowIsRead(t *testing.T) {
	c := Default()
	err := c.ReadRow(AppsRow, []byte(`{
		"prompts": {"autoInject": [{"serverName": "far", "name": "guide", "arguments": {"level": 2}}]},
		"maxBodyBytes": 1000,
		"servers": [
			{"serverName": "near", "transport": "stdio", "command": "./run", "args": ["-v"], "cwd": "apps", "env": {"A": "b"}, "forwardWorkspace": true},
			{"serverName": "far", "url": " https://example.test/mcp ", "headers": {"Authorization": "Bearer x\n"}}
		]}`))
	want := Apps{
		Servers: []AppServer{
			{Name: "near", Command: "./run", Args: []string{"-v"}, Cwd: "apps", Env: map[string]string{"A": "b"}, ForwardWorkspace: true},
			{Name: "far", URL: "https://example.test/mcp", Headers: map[string]string{"Authorization": "Bearer x"}},
		},
		Prompts:           []AppPrompt{{"far", "guide", map[string]string{"level": "2"}}},
		ToolCallTimeoutMs: 60000, MaxBodyBytes: 1000, MaxResultMetaBytes: 262144,
	}
	if err != nil || !reflect.DeepEqual(c.Apps, want) {
		t.Errorf("got %+v, %v", c.Apps, err)
	}
}

func TestMistakesInAppsAreNamed(t *testing.T) {
	const a = `{serverName: a, command: x}`
	for row, want := range map[string]string{
		`servers: [{command: x}]`:                                                   "servers[0]: a server needs a serverName",
		`servers: [{serverName: a b, command: x}]`:                                  "1 to 32 letters",
		`servers: [{serverName: ` + strings.Repeat("a", 33) + `, command: x}]`:      "1 to 32 letters",
		`servers: [` + a + `, ` + a + `]`:                                           "servers[1]: another server is already named a",
		`servers: [{serverName: a}]`:                                                "a stdio server needs a command",
		`servers: [{serverName: a, transport: sse, url: "http://a"}]`:               "expected stdio or streamable-http",
		`servers: [{serverName: a, command: x, url: "http://a"}]`:                   "a stdio server takes no url",
		`servers: [{serverName: a, url: "http://a", forwardWorkspace: true}]`:       "a streamable-http server takes no forwardWorkspace",
		`servers: [{serverName: a, url: "localhost:80/?key=secret"}]`:               "starts with http://",
		`servers: [{serverName: a, url: "http://a", headers: {A: "secret\nB: c"}}]`: "must be one line",
		`servers: [{serverName: a, url: "http://a", headers: {"A B": c}}]`:          "not the name of a header",
		`prompts: {autoInject: [{serverName: a, name: p}]}`:                         `no server is named "a"`,
		`{servers: [` + a + `], prompts: {autoInject: [{serverName: a}]}}`:          "a name of 1 to 128",
	} {
		if err := Default().ReadRow(AppsRow, []byte(row)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", row, err, want)
		}
	}
}
