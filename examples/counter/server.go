package main

import (
	"context"
	_ "embed"
	"fmt"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	viewURI  = "ui://counter/view.html"
	viewType = "text/html;profile=mcp-app"
)

//go:embed view.html
var view string

type step struct {
	By int64 `json:"by"`
}

type count struct {
	Value int64 `json:"value"`
}

func newServer() *mcp.Server {
	var value atomic.Int64
	server := mcp.NewServer(&mcp.Implementation{Name: "counter", Version: "1.0.0"}, nil)
	server.AddResource(&mcp.Resource{URI: viewURI, Name: "Counter", MIMEType: viewType},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: viewURI, MIMEType: viewType, Text: view}}}, nil
		})

	// The model calls this one, and its View appears.
	mcp.AddTool(server, &mcp.Tool{
		Name: "show", Title: "Counter", Description: "Shows a counter that the user can change.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		Meta:        mcp.Meta{"ui": map[string]any{"resourceUri": viewURI}},
	}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, count, error) {
		return answer(value.Load())
	})

	// Only the View can call these two, and the second needs the user's approval.
	forViews := mcp.Meta{"ui": map[string]any{"visibility": []string{"app"}}}
	mcp.AddTool(server, &mcp.Tool{Name: "add", Meta: forViews, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}},
		func(_ context.Context, _ *mcp.CallToolRequest, s step) (*mcp.CallToolResult, count, error) {
			return answer(value.Add(s.By))
		})
	mcp.AddTool(server, &mcp.Tool{Name: "reset", Meta: forViews, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, count, error) {
			value.Store(0)
			return answer(0)
		})
	return server
}

// answer has text for the model, and structured content for the View.
func answer(value int64) (*mcp.CallToolResult, count, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("The counter is at ", value, ".")}}}, count{value}, nil
}
