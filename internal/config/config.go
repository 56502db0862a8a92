// Package config reads the configuration file, which is YAML or JSON.
//
// A Config that it returns has every default filled in and every value in
// range. A file with mistakes gives one error that lists them all, a line
// each, as "FILE:LINE: KEY: what is wrong". Whether a server entry is complete
// is not decided here, since an entry may be merged over a built-in profile.
package config

import "fmt"

// Config is the whole file.
type Config struct {
	LSP   LSP
	Scope Scope
	IDE   IDE
	Apps  Apps
	// MetricsAddress is where a lasting tree serves its metrics, if anywhere.
	MetricsAddress string
	// File is the absolute path that it was read from, if any.
	File string `json:"-"`
	// TrustedWorkspaces are absolute folders. Each trusts everything below it.
	TrustedWorkspaces []string
}

// LSP is the lsp section.
type LSP struct {
	// Servers are in file order, which is the order of routing.
	Servers []Server

	MaxDiagnostics   int
	MaxSymbols       int
	MaxCodeActions   int
	MaxResultChars   int
	MaxDiffLines     int
	MaxDocumentBytes int64
	TimeoutMs        int
	// IdleTimeoutMs is how long an unused server keeps running; 0 is for ever.
	IdleTimeoutMs int
	MaxServers    int
	// MaxMemoryMB is what one server may use before it is replaced between calls; 0 is no limit.
	MaxMemoryMB int

	// ErrorsAfterEdit has the harness's own edits followed by the errors that they
	// introduce. ErrorsAfterEditMs is how long an edit's result waits for them.
	ErrorsAfterEdit   bool
	ErrorsAfterEditMs int
}

// Server is one entry of lsp.servers. A nil list, map or value was not given.
type Server struct {
	ID       string
	Disabled bool
	// Command is a name to look up, or an absolute path.
	Command string
	Args    []string
	Env     map[string]string

	// ExtensionToLanguage is in file order.
	ExtensionToLanguage []Extension
	FileGlobs           []string
	ProjectMarkers      []string
	RootMarkers         []string

	// These three hold only nil, bool, int64, float64, string, []any and map[string]any.
	InitializationOptions any
	Configuration         any
	FormattingOptions     map[string]any

	MaxMessageBytes   int64
	MaxStderrBytes    int64
	KillGraceMs       int
	ShutdownTimeoutMs int
	// WarmupMs is how long after its start an unknown server's empty answer is doubted.
	WarmupMs int

	file string
	// lines has the line of each key that was given, and of the entry under "".
	lines map[string]int
}

// Extension maps a file name extension to the protocol's language id.
type Extension struct {
	// Ext is in lower case, with its dot.
	Ext      string
	Language string
}

// Default returns the configuration that applies when there is no file.
func Default() *Config {
	return &Config{Scope: defaultScope(), IDE: defaultIDE(), Apps: defaultApps(), LSP: LSP{
		MaxDiagnostics:   200,
		MaxSymbols:       100,
		MaxCodeActions:   50,
		MaxResultChars:   16000,
		MaxDiffLines:     60,
		MaxDocumentBytes: 8 << 20,
		TimeoutMs:        60000,
		IdleTimeoutMs:    600000,
		MaxServers:       12,
		MaxMemoryMB:      4096,

		ErrorsAfterEdit:   true,
		ErrorsAfterEditMs: 1500,
	}}
}

// DefaultServer returns an entry in which no key was given.
func DefaultServer(id string) Server {
	return Server{
		ID:                id,
		MaxMessageBytes:   16 << 20,
		MaxStderrBytes:    64 << 20,
		KillGraceMs:       5000,
		ShutdownTimeoutMs: 5000,
		WarmupMs:          30000,
	}
}

// Errorf reports a mistake in one key of the entry, or with key "" in the
// entry as a whole. A key that was left out is reported at the entry's line.
func (s Server) Errorf(key, format string, args ...any) error {
	line, given := s.lines[key]
	if !given {
		line = s.lines[""]
	}
	return mistake{s.file, line, join("lsp.servers."+s.ID, key), fmt.Sprintf(format, args...)}
}

// mistake is one thing that is wrong. Parts that are not known are left out of its text.
type mistake struct {
	file    string
	line    int
	key     string
	problem string
}

func (m mistake) Error() string {
	text := m.problem
	if m.key != "" {
		text = m.key + ": " + text
	}
	switch {
	case m.line > 0:
		return fmt.Sprintf("%s:%d: %s", m.file, m.line, text)
	case m.file != "":
		return m.file + ": " + text
	}
	return text
}

func join(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}
