package mcpserver

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/internal/mcpclient"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// appTool is a server's tool under one of the names that it is listed by.
type appTool struct {
	*messages.AppTool
	forViews bool
}

// appResource is a server's ui:// resource, whose URI here may differ from its own.
type appResource struct {
	*mcp.Resource
	server, uri string
}

func (h handler) hasApps() bool { return len(h.Catalog().Apps().Servers) > 0 }

func showsViews(session *mcp.ServerSession) bool {
	client := session.InitializeParams()
	if client == nil || client.Capabilities == nil {
		return false
	}
	settings, _ := client.Capabilities.Extensions[mcpclient.AppsExtension].(map[string]any)
	types, _ := settings["mimeTypes"].([]any)
	return slices.Contains(types, any(mcpclient.ViewType))
}

// addApps adds the App servers' tools and, for a client that shows Views, all that those need.
func (s *shelf) addApps(servers []*messages.AppServer, views bool) {
	if views {
		// To the client we are one server, whose Views could otherwise call these.
		for _, own := range s.tools {
			own.Meta = mcp.Meta{"ui": map[string]any{"visibility": []string{"model"}}}
		}
	}
	namesakes := map[string][]*messages.AppTool{}
	for _, server := range servers {
		for _, prompt := range server.GetPrompts() {
			s.prompts = append(s.prompts, prompt.GetText())
		}
		var uris map[string]string
		if views {
			uris = s.addResources(server)
		}
		for _, tool := range server.GetTools() {
			if tool.GetForModel() {
				s.addTool(tool.GetPublicName(), appTool{tool, false}, views, uris[tool.GetViewUri()])
			} else if len(uris) > 0 {
				s.addTool(tool.GetPublicName(), appTool{tool, true}, views, uris[tool.GetViewUri()])
			}
			if tool.GetForViews() && len(uris) > 0 {
				namesakes[tool.GetName()] = append(namesakes[tool.GetName()], tool)
			}
		}
	}
	// A View calls a tool by its server's name for it, and the client does not say which View calls.
	for name, all := range namesakes {
		if len(all) == 1 && s.tools[name] == nil {
			s.addTool(name, appTool{all[0], true}, views, "")
		}
	}
}

func (s *shelf) addTool(name string, tool appTool, views bool, viewURI string) {
	var declared struct {
		OutputSchema json.RawMessage
		Annotations  *mcp.ToolAnnotations
		Icons        []mcp.Icon
	}
	_ = json.Unmarshal(tool.GetDefinition(), &declared) // a field of an unknown shape costs only itself
	listed := &mcp.Tool{
		Name: name, Title: tool.GetTitle(), Description: tool.GetDescription(), InputSchema: json.RawMessage(tool.GetInputSchema()),
		Annotations: declared.Annotations, Icons: declared.Icons,
	}
	if strings.HasPrefix(string(declared.OutputSchema), "{") && (views || tool.GetViewUri() == "") {
		listed.OutputSchema = declared.OutputSchema
	}
	if views {
		ui := map[string]any{"visibility": []string{"model"}}
		if tool.forViews {
			ui["visibility"] = []string{"app"}
		}
		if viewURI != "" {
			ui["resourceUri"] = viewURI
		}
		listed.Meta = mcp.Meta{"ui": ui}
	}
	s.tools[name], s.appTools[name] = listed, tool
}

// addResources returns the URI here of each of the server's. They differ where an earlier server has the same.
func (s *shelf) addResources(server *messages.AppServer) map[string]string {
	uris := map[string]string{}
	add := func(listed *mcp.Resource) {
		uri := listed.URI
		if uri == "" || uris[uri] != "" {
			return
		}
		for s.resources[listed.URI].Resource != nil {
			listed.URI = "ui://" + server.GetName() + "/" + strings.TrimPrefix(listed.URI, "ui://")
		}
		uris[uri], s.resources[listed.URI] = listed.URI, appResource{listed, server.GetName(), uri}
	}
	for _, entry := range server.GetUiResources() {
		if listed := (&mcp.Resource{}); json.Unmarshal(entry, listed) == nil {
			add(listed)
		}
	}
	for _, tool := range server.GetTools() {
		add(&mcp.Resource{URI: tool.GetViewUri(), Name: tool.GetTitle(), MIMEType: mcpclient.ViewType})
	}
	return uris
}
