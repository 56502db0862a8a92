// Counter is a small MCP App: a server with one View.
//
//	go run ./examples/counter           prints the address of a page that shows it
//	go run ./examples/counter --stdio   is the server alone, for apps.servers
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if slices.Contains(os.Args, "--stdio") {
		err = newServer().Run(ctx, &mcp.StdioTransport{})
	} else {
		err = show(ctx)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// show does what "toolkeeper serve" would, with this program as its one server.
func show(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "counter")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	command, _ := json.Marshal(self) // a string cannot fail to encode
	config := filepath.Join(folder, "config.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, "apps: {servers: [{serverName: counter, command: %s, args: [--stdio]}]}", command), 0o600); err != nil {
		return err
	}
	keeper, err := toolkeeper.New(toolkeeper.Options{ConfigFile: config})
	if err != nil {
		return err
	}
	defer keeper.Close(context.WithoutCancel(ctx))
	session, err := keeper.Session(toolkeeper.SessionOptions{Brief: true})
	if err != nil {
		return err
	}
	return session.ServeApps(ctx, "127.0.0.1:0", func(url string) { fmt.Fprintln(os.Stdout, url) })
}
