// Command demo is "make demo": it shows an error in a sample project, kills the
// language server, and shows that the next answers are right all the same.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/internal/install"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

var sample = rig.Files{
	"go.mod":   "module example.com/shop\n\ngo 1.22\n",
	"price.go": "package shop\n\n// Total adds up prices, in cents.\nfunc Total(prices ...int) (sum int) {\n\tfor _, price := range prices {\n\t\tsum += price\n\t}\n\treturn sum\n}\n",
	"cart.go":  "package shop\n\nfunc Receipt() string {\n\treturn fmt.Sprint(Total(250, 199))\n}\n",
}

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "toolkeeper-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := sample.Write(dir); err != nil {
		return err
	}
	keeper, err := toolkeeper.New(toolkeeper.Options{})
	if err != nil {
		return err
	}
	defer keeper.Close(ctx)
	session, err := keeper.Session(toolkeeper.SessionOptions{Workspace: dir})
	if err != nil {
		return err
	}

	_, err = session.Do(ctx, &messages.SymbolsRequest{FilePath: "cart.go"})
	if messages.CodeOf(err) == messages.LSPCommandNotFound {
		say("Installing gopls, which takes a minute or two.")
		_, err = install.Server(ctx, "gopls", "", os.Stderr)
	}
	d := demo{keeper: keeper, session: session, err: err}
	d.call(ctx, "The sample project has an error.", "lsp_diagnostics", `{"file_path": "cart.go"}`, "undefined: fmt")
	d.kill(ctx)
	d.call(ctx, "The next call waits through the restart.", "lsp_diagnostics", `{"file_path": "cart.go"}`, "undefined: fmt")
	d.call(ctx, "Apply the server's fix.", "lsp_code_action", `{"file_path": "cart.go", "apply": "Add import"}`, `+import "fmt"`)
	d.kill(ctx)
	d.call(ctx, "A rename on a cold server is complete.", "lsp_rename", `{"file_path": "price.go", "symbol": "Total", "new_name": "Sum"}`, "in 2 files")
	d.call(ctx, "Did any of that break something?", "lsp_diagnostics", `{}`, "nothing new")
	return d.err
}

// demo stops at the first step that goes wrong.
type demo struct {
	keeper  *toolkeeper.Keeper
	session *toolkeeper.Session
	err     error
}

func (d *demo) call(ctx context.Context, story, tool, arguments, want string) {
	if d.err != nil {
		return
	}
	say("\n# %s\n> %s %s", story, tool, arguments)
	start := time.Now()
	var result *toolkeeper.Result
	if result, d.err = d.session.Call(ctx, tool, []byte(arguments)); d.err != nil {
		return
	}
	say("%s\n(%s)", result.Text, time.Since(start).Round(time.Millisecond))
	if !strings.Contains(result.Text, want) {
		d.err = fmt.Errorf("the answer should have held %q", want)
	}
}

func (d *demo) kill(ctx context.Context) {
	if d.err != nil {
		return
	}
	children, err := d.keeper.Status(ctx)
	if err != nil || len(children) == 0 || children[0].GetPid() == 0 {
		d.err = errors.Join(errors.New("no server is running"), err)
		return
	}
	say("\n# kill -9 %d (%s)", children[0].GetPid(), children[0].GetName())
	var process *os.Process
	if process, d.err = os.FindProcess(int(children[0].GetPid())); d.err == nil {
		d.err = process.Kill()
	}
}

func say(format string, args ...any) { fmt.Fprintf(os.Stdout, format+"\n", args...) }
