package toolkeeper_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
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
