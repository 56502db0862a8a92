package rig

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Args are a tool's arguments.
type Args = map[string]any

// Client is an MCP client with a server process of its own.
type Client struct {
	*mcp.ClientSession
	Process *os.Process
}

// Connect starts an MCP server on stdio.
func Connect(ctx context.Context, command *exec.Cmd, options *mcp.ClientOptions) (*Client, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "rig", Version: "1"}, options)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		return nil, err
	}
	return &Client{ClientSession: session, Process: command.Process}, nil
}

// Reply is what a tool returned.
type Reply struct {
	Text       string
	Structured any
	IsError    bool
}

// Call calls a tool.
func (c *Client) Call(ctx context.Context, tool string, args Args) (Reply, error) {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return Reply{}, err
	}
	var text strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text.WriteString(part.Text)
		}
	}
	return Reply{Text: text.String(), Structured: result.StructuredContent, IsError: result.IsError}, nil
}
