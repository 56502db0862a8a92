package ide

import "strings"

// The IDEs' own tools. What an IDE can do is read from its list, never from its name.
const (
	openEditorsTool      = "getOpenEditors"
	openedPathsTool      = "get_all_opened_file_paths"
	currentSelectionTool = "getCurrentSelection"
	latestSelectionTool  = "getLatestSelection"
	workspaceFoldersTool = "getWorkspaceFolders"
	diagnosticsTool      = "getDiagnostics"
	openFileTool         = "openFile"
	openFilesTool        = "open_files"
	openDiffTool         = "openDiff"
	closeTabTool         = "close_tab"
)

// dialect is what must be known of an IDE before connecting, or cannot be asked.
type dialect struct {
	// label names its bridge in status and metrics.
	label string
	// products are parts of the names that its locks give, in lower case.
	products []string
	// shares says that it serves several clients. The others drop one for the next.
	shares bool
	// ignoresEvicted says that it does so without closing the connection.
	ignoresEvicted bool
	// byteColumns says that its columns count bytes.
	byteColumns bool
}

var (
	emacs    = &dialect{label: "emacs", products: []string{"emacs"}, ignoresEvicted: true}
	dialects = []*dialect{
		emacs,
		{label: "neovim", products: []string{"neovim"}, shares: true, byteColumns: true},
		{label: "vscode", products: []string{"visual studio code", "vscod", "vs code", "cursor", "windsurf"}},
		{label: "jetbrains", shares: true, products: []string{
			"jetbrains", "intellij", "pycharm", "webstorm", "phpstorm", "goland", "clion", "rider", "rubymine",
			"rustrover", "datagrip", "dataspell", "appcode", "android studio",
		}},
	}
	// An unknown IDE is most likely one more fork of VS Code, so it is not taken to share.
	unknownDialect = &dialect{label: "other"}
)

func dialectOf(name string) *dialect {
	name = strings.ToLower(name)
	for _, d := range dialects {
		for _, product := range d.products {
			if strings.Contains(name, product) {
				return d
			}
		}
	}
	return unknownDialect
}

// abilities are what a connected IDE said of itself.
type abilities struct {
	// tools has the names of each tool's arguments.
	tools map[string]map[string]any
	// origin is the number of its first line and column.
	origin int
	// lineShift is added to a line that it is sent to.
	lineShift int
}

// first returns the first of these tools that it has, or "".
func (a *abilities) first(tools ...string) string {
	for _, tool := range tools {
		if _, has := a.tools[tool]; has {
			return tool
		}
	}
	return ""
}

func (a *abilities) takes(tool, argument string) bool {
	_, takes := a.tools[tool][argument]
	return takes
}

// offers lists our optional tools that it can serve. An IDE that has not been
// asked yet is expected to serve all, as each known one does by default.
func (a *abilities) offers() (ours []string) {
	for _, tool := range optionalTools {
		if a == nil || a.first(tool.theirs...) != "" {
			ours = append(ours, tool.name)
		}
	}
	return ours
}

// optionalTool is a tool of ours, and the IDEs' tools that can each serve it.
type optionalTool struct {
	name   string
	theirs []string
}

var (
	opening       = optionalTool{"ide_open", []string{openFileTool, openFilesTool}}
	diffing       = optionalTool{"ide_diff", []string{openDiffTool}}
	diagnosing    = optionalTool{"ide_diagnostics", []string{diagnosticsTool}}
	optionalTools = []optionalTool{opening, diffing, diagnosing}
)

// OptionalTools names the tools that a session has only while its IDE offers them.
func OptionalTools() []string { return (*abilities)(nil).offers() }
