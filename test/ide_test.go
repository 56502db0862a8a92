//go:build linux

package test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/test/fakeide"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// ideConfig keeps a busy machine from making the IDE late.
func ideConfig(lockDir string) string {
	return fmt.Sprintf("ide: {lockDir: %q, turnBudgetMs: 60000, timeoutMs: 60000}", lockDir)
}

func (p project) openIDE(dialect fakeide.Dialect, lockDir string) *fakeide.IDE {
	ide := must(fakeide.Start(fakeide.Options{Dialect: dialect, LockDir: lockDir, Folders: []string{p.dir}, Open: []string{p.path("a.go")}}))
	p.Cleanup(ide.Close)
	return ide
}

func (a agent) wantIDETools(want ...string) {
	a.Helper()
	eventually(a.T, fmt.Sprint("the tools ", want), func() bool {
		var names []string
		for _, tool := range must(a.ListTools(a.Context(), nil)).Tools {
			if strings.HasPrefix(tool.Name, "ide_") {
				names = append(names, tool.Name)
			}
		}
		slices.Sort(names)
		return slices.Equal(names, want)
	})
}

func TestIDEToolsComeAndGoOverMCP(t *testing.T) {
	need(t, "gopls")
	p, lockDir := newProject(t, rig.Files{"go.mod": "module m\n\ngo 1.22\n", "a.go": "package m\n\nvar   A=1\n"}), t.TempDir()
	var changes atomic.Int64
	a := p.connectWith(&mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes.Add(1) }}, ideConfig(lockDir))
	a.wantIDETools("ide_context")
	a.call("ide_context", nil, "no IDE context: no IDE is running")

	ide := p.openIDE(fakeide.VSCode, lockDir)
	eventually(t, "word of new tools", func() bool { return changes.Load() > 0 })
	a.wantIDETools("ide_context", "ide_diagnostics", "ide_diff", "ide_open")
	if ide.Connections() > 0 {
		t.Error("listing the tools took VS Code's connection")
	}
	a.call("ide_context", nil, "ide: Visual Studio Code\nopened files (1):\n- "+p.path("a.go"))

	ide.SetTabs(ide.Tab(p.path("a.go"), true))
	formatted := a.try("lsp_format", rig.Args{"file_path": "a.go"})
	p.wantParts(formatted.Text+fmt.Sprint(formatted.Structured),
		[]string{"formatted", "warning: Visual Studio Code has unsaved changes to a.go", "unsaved:map[ide:Visual Studio Code paths:[a.go]]"})
	ide.On("openDiff", fakeide.Say("FILE_SAVED", "package n\n"))
	a.call("ide_diff", rig.Args{"file_path": "a.go", "new_text": "package n\n"}, "accepted")
	p.wantFile("a.go", "package n\n")

	ide.Close()
	a.wantIDETools("ide_context")
}
