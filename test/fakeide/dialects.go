package fakeide

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/websocket"
)

type request struct {
	ID     any
	Method string
	Params struct {
		Name      string
		Arguments Object
	}
}

var (
	vsCodeTools = []string{
		"getOpenEditors", "getCurrentSelection", "getLatestSelection", "getWorkspaceFolders", "getDiagnostics",
		"openFile", "openDiff", "closeAllDiffTabs", "checkDocumentDirty", "saveDocument",
	}
	toolsOf = map[Dialect][]string{
		VSCode:    append([]string{"close_tab", "executeCode"}, vsCodeTools...),
		Neovim:    vsCodeTools,
		JetBrains: {"get_all_opened_file_paths", "open_files", "reformat_file", "openFile", "openDiff", "close_tab", "getDiagnostics"},
		Emacs:     {"openFile", "getDiagnostics", "close_tab", "openDiff", "closeAllDiffTabs"},
	}
	openFileArguments = map[Dialect][]string{
		VSCode:    {"filePath", "startText", "endText"},
		Neovim:    {"filePath", "startText", "endText", "startLine", "endLine"},
		JetBrains: {"filePath"},
		Emacs:     {"filePath", "startText", "endText", "startLine", "endLine"},
	}
)

func (ide *IDE) has(tool string) bool {
	return slices.Contains(toolsOf[ide.Dialect], tool) && !slices.Contains(ide.Without, tool)
}

func (ide *IDE) answer(c *client, m request) {
	reply := Object{"jsonrpc": "2.0", "id": m.ID}
	switch m.Method {
	case "initialize":
		server := Object{"name": ide.Dialect, "version": "1"}
		if ide.Dialect == Neovim {
			server = Object{"name": "claudecode-neovim", "version": "0.2.0"}
		}
		reply["result"] = Object{"protocolVersion": "2024-11-05", "serverInfo": server, "capabilities": Object{"tools": Object{"listChanged": true}}}
	case "tools/list":
		reply["result"] = Object{"tools": ide.tools()}
	case "tools/call":
		texts, err := ide.call(m.Params.Name, m.Params.Arguments, c.gone)
		if err != nil {
			reply["error"] = Object{"code": -32000, "message": "Tool failed:", "data": err.Error()}
			break
		}
		content := []Object{}
		for _, text := range texts {
			content = append(content, Object{"type": "text", "text": text})
		}
		reply["result"] = Object{"content": content}
	default:
		reply["error"] = Object{"code": -32601, "message": "Method not found"}
	}
	c.write(websocket.TextMessage, encode(reply))
}

func (ide *IDE) tools() (all []Object) {
	for _, name := range toolsOf[ide.Dialect] {
		properties := Object{}
		for _, argument := range openFileArguments[ide.Dialect] {
			if name == "openFile" {
				properties[argument] = Object{}
			}
		}
		if ide.has(name) {
			all = append(all, Object{"name": name, "inputSchema": Object{"type": "object", "properties": properties}})
		}
	}
	return all
}

func (ide *IDE) call(tool string, arguments Object, gone <-chan struct{}) ([]string, error) {
	ide.mu.Lock()
	ide.calls[tool] = append(ide.calls[tool], arguments)
	handler, tabs, selection := ide.handlers[tool], ide.tabs, ide.selection
	ide.mu.Unlock()
	switch {
	case arguments == nil:
		return nil, errors.New("the arguments are null")
	case !ide.has(tool) && tool != "close_tab":
		return nil, errors.New("no such tool")
	case handler != nil:
		return handler(arguments, gone)
	}
	var answer any = "OK"
	switch tool {
	case "getOpenEditors":
		answer = Object{"tabs": tabs}
	case "get_all_opened_file_paths":
		var paths []string
		for _, tab := range tabs {
			paths = append(paths, tab["fileName"].(string))
		}
		return []string{strings.Join(paths, "\n")}, nil
	case "getCurrentSelection", "getLatestSelection":
		if answer = selection; selection == nil {
			answer = Object{"success": false, "message": "No active editor found"}
		}
	case "getWorkspaceFolders":
		answer = Object{"success": true, "rootPath": ide.Folders[0]}
	case "getDiagnostics":
		answer = []any{}
	}
	return []string{string(encode(answer))}, nil
}

// URI names a file as this IDE does when it gives no path.
func (ide *IDE) URI(path string) string {
	if ide.Dialect == Emacs {
		return "file://" + url.PathEscape(path)
	}
	return "file://" + (&url.URL{Path: "/" + strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "/")}).EscapedPath()
}

// Tab describes an open file to SetTabs.
func (ide *IDE) Tab(path string, dirty bool) Object {
	uri := ide.URI(path)
	if ide.Dialect == Neovim {
		uri = "file://" + path
	}
	return Object{"uri": uri, "fileName": path, "isDirty": dirty, "isUntitled": false}
}

// SetTabs replaces what is open. No IDE tells its clients of that.
func (ide *IDE) SetTabs(tabs ...Object) {
	ide.mu.Lock()
	defer ide.mu.Unlock()
	ide.tabs = append([]Object{}, tabs...)
}

// SetOpen is SetTabs for saved files.
func (ide *IDE) SetOpen(paths ...string) {
	var tabs []Object
	for _, path := range paths {
		tabs = append(tabs, ide.Tab(path, false))
	}
	ide.SetTabs(tabs...)
}

// Select selects between two points that count from 0. With no text it is a caret.
func (ide *IDE) Select(path string, line, character, endLine, endCharacter int, text string) {
	origin := 0
	if ide.Dialect == Emacs {
		origin = 1
	}
	point := func(line, character int) Object {
		return Object{"line": line + origin, "character": character + origin}
	}
	span := Object{"start": point(line, character), "end": point(endLine, endCharacter)}
	selection := Object{"filePath": path, "text": text, "selection": span}
	switch ide.Dialect {
	case VSCode, Neovim:
		selection["fileUrl"], span["isEmpty"] = ide.Tab(path, false)["uri"], text == ""
	case JetBrains:
		if text == "" {
			delete(selection, "text")
		}
	}
	ide.mu.Lock()
	ide.selection = selection
	ide.mu.Unlock()
	ide.Notify("selection_changed", selection)
}

// Mention sends a file or, given two lines that count from 0, a part of it.
func (ide *IDE) Mention(path string, lines ...int) {
	params := Object{"filePath": path}
	if len(lines) == 2 {
		params["lineStart"], params["lineEnd"] = lines[0], lines[1]
	}
	ide.Notify("at_mentioned", params)
}
