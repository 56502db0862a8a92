package main

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
)

//go:embed probe.html
var probe string

// grown is set by the tool grow, which adds a tool and changes the prompt.
var grown atomic.Bool

const readOnly = `"annotations":{"readOnlyHint":true}`

func tool(name string, members ...string) string {
	return "{" + strings.Join(append(members, `"name":`+quote(name), `"inputSchema":{"type":"object","maximum":9007199254740993}`), ",") + "}"
}

func ui(members string) string { return `"_meta":{"ui":{` + members + `}}` }

func tools(cursor string) string {
	if cursor == "" {
		return `{"nextCursor":"2","tools":[` + strings.Join([]string{
			tool("echo", readOnly), tool("crash"), tool("crash_reading", readOnly), tool("grow"), tool("hang"), tool("environment", readOnly),
			tool("files/read.ü"),
		}, ",") + "]}"
	}
	all := []string{
		tool("for_model", ui(`"visibility":["model"]`)),
		tool("for_views", ui(`"visibility":["app"]`)),
		tool("only_"+os.Getenv("FAKE_NAME"), ui(`"visibility":["app"]`)),
		tool("wipe", ui(`"visibility":["app"]`), `"annotations":{"destructiveHint":true}`),
		tool("probe", ui(`"resourceUri":"ui://fake/probe"`), `"title":"Probe"`, readOnly),
		tool("moody", `"_meta":{"ui/resourceUri":"ui://fake/moody"}`),
	}
	if grown.Load() {
		all = append(all, tool("sprout", ui(`"resourceUri":"ui://fake/probe"`)))
	}
	if *faulty {
		all = append(all, `7`, `{"name":"no_schema"}`, tool("twin"), tool("twin", ui(`"visibility":["app"]`)), tool("hidden", ui(`"visibility":[]`)),
			tool("odd", ui(`"visibility":"app"`)), tool("web", ui(`"resourceUri":"https://example.test/"`)))
	}
	return `{"tools":[` + strings.Join(all, ",") + "]}"
}

func answer(r request) (string, error) {
	var p struct {
		Name, URI, Cursor string
		Arguments         arguments
	}
	_ = json.Unmarshal(r.Params, &p) // there may be none
	switch r.Method {
	case "server/discover":
		if *discover == "exit" {
			os.Exit(1)
		}
	case "initialize":
		return `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"prompts":{},"resources":{}},"serverInfo":{"name":"fake","version":"1"}}`, nil
	case "tools/list":
		return tools(p.Cursor), nil
	case "tools/call":
		return call(p.Name, p.Arguments, r.Params), nil
	case "prompts/get":
		role := map[bool]string{true: "user", false: "assistant"}[p.Name == "guide"]
		return fmt.Sprintf(`{"messages":[{"role":%q,"content":{"type":"text","text":"Say {{%s}}. Grown: %t."}}]}`, role, p.Arguments.Word, grown.Load()), nil
	case "resources/list":
		return `{"resources":[{"uri":"ui://fake/probe","name":"probe",` + ui(settings()) + `},{"uri":"file:///notes","name":"notes"}]}`, nil
	case "resources/read":
		return read(p.URI)
	}
	return "", errors.New("no such method")
}

func settings() string {
	return `"permissions":{"clipboardWrite":{}},"csp":{"connectDomains":` + quote(strings.Fields(*declared)) + "}"
}

// moody is set once the View of that name has failed to load, which it does only the first time.
var moody atomic.Bool

func read(uri string) (string, error) {
	if uri == "ui://fake/moody" && !moody.Swap(true) {
		return "", errors.New("not <b>now</b>")
	}
	return fmt.Sprintf(`{"contents":[{"uri":%q,"mimeType":"text/html;profile=mcp-app","blob":%q}]}`, uri, base64.StdEncoding.EncodeToString([]byte(probe))), nil
}

type arguments struct {
	// Log is a file that gets a line for each call. A tool that crashes does so if it is the first.
	Log           string
	Word, Project string
	Fail, Hang    bool
	Pad           int
}

func call(name string, a arguments, params []byte) string {
	earlier, _ := os.ReadFile(a.Log) // there may be none
	if a.Log != "" {
		_ = os.WriteFile(a.Log, append(earlier, name+"\n"...), 0o600) // the test sees that it is missing
	}
	text := "called " + name + " with " + string(params)
	switch {
	case strings.HasPrefix(name, "crash") && !bytes.Contains(earlier, []byte("crash")):
		fmt.Fprintln(os.Stderr, "the fake gave up")
		os.Exit(3)
	case name == "hang" || a.Hang:
		select {}
	case name == "grow":
		grown.Store(true)
		emit(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	case name == "environment":
		folder, _ := os.Getwd() // the test sees that it is missing
		text = strings.Join(append(os.Environ(), "in "+folder), "\n")
	}
	return fmt.Sprintf(`{"content":[{"type":"text","text":%s},{"type":"hologram","mimeType":"x/y"},{"type":"image","data":"?"}],`+
		`"structuredContent":{"big":9007199254740993,"projectId":%q,"pad":%q},"_meta":{"secret":"for the View"},"unknown":[1],"isError":%t}`,
		quote(text), a.Project, strings.Repeat("x", a.Pad), a.Fail)
}
