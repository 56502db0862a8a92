package toolkeeper_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

func Example() {
	ctx := context.Background()
	keeper, err := toolkeeper.New(toolkeeper.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer keeper.Close(ctx)

	session, err := keeper.Session(toolkeeper.SessionOptions{Mode: messages.Mode_MODE_READ_ONLY})
	if err != nil {
		log.Print(err)
		return
	}

	// Offer the tools to a model, and pass its calls on.
	for _, tool := range keeper.Tools() {
		fmt.Println(tool.Name)
	}
	result, err := session.Call(ctx, "lsp_diagnostics", []byte(`{"file_path": "missing.go"}`))
	if err != nil {
		fmt.Println(messages.CodeOf(err))
		return
	}
	fmt.Println(result.Text)

	// Output:
	// lsp_diagnostics
	// lsp_format
	// lsp_rename
	// lsp_code_action
	// lsp_symbols
	// lsp_navigate
	// lsp_hover
	// lsp_move_file
	// ide_context
	// FS_NOT_FOUND
}

// clock is a child that needs no process. One that has one starts it in Run, and waits for it.
type clock struct{}

func (clock) Run(ctx context.Context, link *supervisor.Link) error {
	link.Ready()
	<-ctx.Done()
	return nil
}

func (clock) Handle(context.Context, proto.Message) (proto.Message, error) {
	return timestamppb.Now(), nil
}
func (clock) Ping(context.Context) error { return nil }

func ExampleKeeper_Supervise() {
	ctx := context.Background()
	keeper, err := toolkeeper.New(toolkeeper.Options{})
	if err != nil {
		panic(err)
	}
	defer keeper.Close(ctx)

	child := keeper.Supervise(toolkeeper.ChildOptions{Name: "clock", New: func() supervisor.Child { return clock{} }})
	if _, err := child.Read(ctx, &messages.Done{}); err != nil {
		panic(err)
	}
	children, _ := keeper.Status(ctx)
	fmt.Println(children[0].GetKind(), children[0].GetName(), supervisor.StateLabel(children[0].GetState()))
	// Output: host clock ready
}

func ExampleSession_Mount() {
	ctx := context.Background()
	keeper, err := toolkeeper.New(toolkeeper.Options{Registerer: prometheus.NewRegistry()})
	if err != nil {
		panic(err)
	}
	defer keeper.Close(ctx)
	session, err := keeper.Session(toolkeeper.SessionOptions{Brief: true})
	if err != nil {
		panic(err)
	}

	server := mcp.NewServer(&mcp.Implementation{Name: "my-agent"}, nil)
	defer session.Mount(server)()

	near, far := mcp.NewInMemoryTransports()
	go server.Run(ctx, far) //nolint:errcheck // it ends with the client
	client, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(ctx, near, nil)
	if err != nil {
		panic(err)
	}
	defer client.Close()
	result, _ := client.CallTool(ctx, &mcp.CallToolParams{Name: "lsp_format"})
	fmt.Println(result.Content[0].(*mcp.TextContent).Text)
	// Output: INVALID_ARGUMENT: file_path is missing; give a string
}
