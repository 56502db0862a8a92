package profile

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var clangd = &Profile{
	Name:       "clangd",
	Command:    "clangd",
	Args:       []string{"--log=error", "--rename-file-limit=0"},
	ServerInfo: "clangd",
	Install:    Install{Manual: "apt install clangd (or brew install llvm, winget install LLVM.LLVM)"},
	Extensions: slices.Concat[[]config.Extension](
		extensions("c", ".c", ".h"),
		extensions("cpp", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx"),
	),
	Roots:       []Marker{{Names: []string{"compile_commands.json", "compile_flags.txt", ".clangd", "CMakeLists.txt", "meson.build"}, Outermost: true}},
	PrivateTemp: true,
	Rules: mirror.Rules{
		Related: []string{"*.{inc,def,inl,ipp,tcc,tpp}"},
		// It looks at these again only after several seconds.
		RestartOn:       []string{"**/compile_commands.json", "**/compile_flags.txt", "**/.clangd", "**/.clang-tidy"},
		WantDiagnostics: true,
		Breaks:          position.BreaksLF,
	},
	EditCommands: []string{"clangd.applyFix", "clangd.applyTweak", "clangd.applyRename"},
	Strategy:     func(s *Server) Strategy { return &clangdStrategy{puller: puller{s}} },
}

// clangdStrategy waits for the push for a version. That is final only if the
// headers are as they were: otherwise clangd may first publish, under the new
// version, what it finds with the old ones. A reopened document has no old ones.
type clangdStrategy struct {
	puller
	// directives holds each file's preprocessor lines when it was last built.
	directives sync.Map
}

func (c *clangdStrategy) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	push, err := c.awaitVersion(ctx, c.fresh(v, d))
	return confirmed(push.Diagnostics), err
}

func (c *clangdStrategy) fresh(v *mirror.Visit, d *mirror.Document) *mirror.Document {
	var directives strings.Builder
	for line := range strings.Lines(d.Text.Text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			directives.WriteString(line)
		}
	}
	before, built := c.directives.Swap(d.Path, directives.String())
	return v.Reopen(d, built && before != directives.String())
}

// build parses the files, which puts them in clangd's index whatever the state
// of its background index, and with no compilation database too.
func (c *clangdStrategy) build(ctx context.Context, v *mirror.Visit, files []string) error {
	documents := openAll(ctx, v, files)
	for i, d := range documents {
		documents[i] = c.fresh(v, d)
	}
	for _, d := range documents {
		if _, err := c.awaitVersion(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

func (c *clangdStrategy) Rename(ctx context.Context, v *mirror.Visit, r Rename) (edit lspclient.WorkspaceEdit, unseen []string, err error) {
	var files []string
	local, err := c.isFileLocal(ctx, c.fresh(v, r.Document), r.Offset)
	if err == nil && !local {
		files, unseen, err = c.mentions(ctx, r.OldName)
	}
	if err == nil && len(files) > maxOpenedMentions {
		err = messages.LSPUnsupported.Errorf("%q occurs in %d files, and a rename is only sure to be complete if clangd parses them all; the limit is %d",
			r.OldName, len(files), maxOpenedMentions)
	}
	if err == nil {
		err = c.build(ctx, v, files)
	}
	if err == nil {
		edit, err = c.requestRename(ctx, r)
	}
	return edit, untouched(unseen, edit), err
}

// isFileLocal reports whether no other file can name the symbol. Clang starts
// the unique name of one without external linkage with the name of its file.
func (c *clangdStrategy) isFileLocal(ctx context.Context, d *mirror.Document, offset int) (bool, error) {
	var symbols []struct {
		USR string `json:"usr"`
	}
	if err := c.Request(ctx, "textDocument/symbolInfo", at(d, offset), &symbols); err != nil || len(symbols) != 1 {
		return false, err
	}
	isHeader := strings.HasPrefix(filepath.Ext(d.Path), ".h")
	return !isHeader && strings.HasPrefix(symbols[0].USR, "c:"+filepath.Base(d.Path)+"@"), nil
}

func (c *clangdStrategy) Index(ctx context.Context, v *mirror.Visit, query string) (string, error) {
	files, err := c.candidates(ctx, query)
	if err != nil {
		return "", err
	}
	files, gap := c.capped(files)
	return gap, c.build(ctx, v, files)
}
