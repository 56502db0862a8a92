package pluginhost

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// The harness's own tools that read and write text files.
const (
	readTool   = "read"
	editTool   = "edit"
	writeTool  = "write"
	editorTool = "str_replace_editor"
)

func watches(edits bool) []*messages.ToolWatch {
	all := []*messages.ToolWatch{{Name: readTool, OnlyReads: true}, {Name: editorTool, OnlyReads: !edits}}
	if edits {
		all = append(all, &messages.ToolWatch{Name: editTool}, &messages.ToolWatch{Name: writeTool})
	}
	for _, watch := range all {
		watch.Arguments = []string{"file_path", "path", "command"}
		watch.Unanswered = "toolkeeper did not answer, so the edited file was not checked for errors; lsp_diagnostics checks it."
	}
	return all
}

// touched returns a watched call's file as the model named it, or "" if it names
// none, and whether the call writes it.
func touched(call *messages.ToolCall) (path string, writes bool) {
	var arguments struct {
		FilePath string `json:"file_path"`
		Path     string `json:"path"`
		Command  string `json:"command"`
	}
	// The harness's tool refuses bad arguments itself.
	_ = json.Unmarshal([]byte(call.GetArgumentsJson()), &arguments)
	if path = cmp.Or(arguments.FilePath, arguments.Path); path == "" {
		return "", false
	}
	return path, call.GetName() != readTool && arguments.Command != "view"
}

// absolute returns one name for a file, however the model named it.
func (s *liveSession) absolute(ctx context.Context, name string) (string, error) {
	if s.place.scoped() {
		target, err := s.target(ctx, s.place.named(name))
		return target.GetPath(), err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.place.folder, name)
	}
	return filepath.Clean(name), nil
}

func (h *host) beforeTool(ctx context.Context, call *messages.ToolCall) error {
	now := h.setup.Load()
	path, writes := touched(call)
	if !writes || !now.followsEdits() {
		return nil
	}
	return h.sessions.use(ctx, now, call.GetSession(), func(ctx context.Context, s *liveSession) error {
		path, err := s.absolute(ctx, path)
		if err == nil {
			s.edits.before(ctx, path, now)
		}
		return err
	})
}

func (h *host) afterTool(ctx context.Context, call *messages.ToolCall) (text string, err error) {
	now := h.setup.Load()
	path, writes := touched(call)
	if path == "" || !now.works(config.LSPRow) || writes && !now.followsEdits() {
		return "", nil
	}
	err = h.sessions.use(ctx, now, call.GetSession(), func(ctx context.Context, s *liveSession) error {
		path, err := s.absolute(ctx, path)
		if err != nil {
			return err
		}
		if writes {
			text = s.edits.after(ctx, path, now)
		} else {
			s.edits.read(ctx, path, now)
		}
		return nil
	})
	return text, err
}

// step keeps the session of an agent at work open, so that its record of changes
// has those that other tools make, such as the shell.
func (h *host) step(ctx context.Context, from *messages.HarnessSession) (text string, err error) {
	now := h.setup.Load()
	if !now.works(config.LSPRow) {
		return "", nil
	}
	if !h.sessions.isOpen(from) {
		h.sessions.openSoon(ctx, now, from)
		return "", nil
	}
	err = h.sessions.use(ctx, now, from, func(ctx context.Context, s *liveSession) error {
		text = s.edits.late(ctx)
		return nil
	})
	return text, err
}
