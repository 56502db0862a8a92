package config

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Upper bounds. They catch a wrong unit, and keep arithmetic on the values from overflowing.
const (
	maxCount = 1_000_000
	maxChars = 100_000_000
	maxBytes = 1 << 30
	maxMs    = 7 * 24 * 60 * 60 * 1000
)

func readConfig(v value, c *Config) {
	known := treeKeys(c)
	known["lsp"] = func(v value) { v.fields(lspKeys(&c.LSP)) }
	known["scope"] = func(v value) { readScope(v, &c.Scope) }
	known["ide"] = func(v value) { readIDE(v, &c.IDE) }
	known["apps"] = func(v value) { readApps(v, &c.Apps) }
	v.fields(known)
}

func treeKeys(c *Config) keys {
	return keys{
		"trustedWorkspaces": list(&c.TrustedWorkspaces, trustedFolder),
		"metricsAddress":    func(v value) { c.MetricsAddress = loopbackAddress(v) },
	}
}

func loopbackAddress(v value) string {
	address, err := netip.ParseAddrPort(strings.Replace(v.text(), "localhost:", "127.0.0.1:", 1))
	if v.isText() && (err != nil || !address.Addr().IsLoopback()) {
		v.mismatch("an address on loopback, such as 127.0.0.1:9464")
	}
	return address.String()
}

func lspKeys(l *LSP) keys {
	return keys{
		"servers": func(v value) {
			for _, entry := range v.entries() {
				l.Servers = append(l.Servers, readServer(entry))
			}
		},
		"maxDiagnostics":   number(&l.MaxDiagnostics, 1, maxCount),
		"maxSymbols":       number(&l.MaxSymbols, 1, maxCount),
		"maxCodeActions":   number(&l.MaxCodeActions, 1, maxCount),
		"maxResultChars":   number(&l.MaxResultChars, 1, maxChars),
		"maxDiffLines":     number(&l.MaxDiffLines, 1, maxCount),
		"maxDocumentBytes": number(&l.MaxDocumentBytes, 1, maxBytes),
		"timeoutMs":        number(&l.TimeoutMs, 1, maxMs),
		"idleTimeoutMs":    number(&l.IdleTimeoutMs, 0, maxMs),
		"maxServers":       number(&l.MaxServers, 1, 1024),
		"maxMemoryMb":      number(&l.MaxMemoryMB, 0, 1<<24),

		"errorsAfterEdit":   func(v value) { l.ErrorsAfterEdit = v.boolean() },
		"errorsAfterEditMs": number(&l.ErrorsAfterEditMs, 1, 60_000),
	}
}

func readServer(v value) Server {
	s := DefaultServer(v.key)
	if strings.TrimSpace(s.ID) == "" {
		v.fail("a server needs a name")
	}
	s.file = v.file
	s.lines = v.fields(keys{
		"disabled": func(v value) { s.Disabled = v.boolean() },
		"command":  func(v value) { s.Command = command(v) },
		"args":     list(&s.Args, value.text),
		"env":      func(v value) { s.Env = environment(v) },

		"extensionToLanguage": func(v value) { s.ExtensionToLanguage = extensions(v) },
		"fileGlobs":           list(&s.FileGlobs, glob),
		"projectMarkers":      list(&s.ProjectMarkers, value.word),
		"rootMarkers":         list(&s.RootMarkers, value.word),

		"initializationOptions": func(v value) { s.InitializationOptions = v.json() },
		"configuration":         func(v value) { s.Configuration = v.json() },
		"formattingOptions":     func(v value) { s.FormattingOptions = v.jsonObject() },

		"maxMessageBytes":   number(&s.MaxMessageBytes, 1, maxBytes),
		"maxStderrBytes":    number(&s.MaxStderrBytes, 1, maxBytes),
		"killGraceMs":       number(&s.KillGraceMs, 1, maxMs),
		"shutdownTimeoutMs": number(&s.ShutdownTimeoutMs, 1, maxMs),
		"warmupMs":          number(&s.WarmupMs, 0, maxMs),
	})
	s.lines[""] = v.line
	return s
}

func command(v value) string {
	name := expandHome(v, v.word())
	if filepath.IsAbs(name) || !strings.Contains(filepath.ToSlash(name), "/") {
		return name
	}
	if v.folderless {
		v.fail("%q is relative; give a program's name, an absolute path, or one that starts with ~/", name)
	}
	path, err := filepath.Abs(filepath.Join(filepath.Dir(v.file), name))
	if err != nil {
		v.fail("cannot resolve %q: %v; give an absolute path", name, err)
	}
	return path
}

func trustedFolder(v value) string {
	path := expandHome(v, v.word())
	if path != "" && !filepath.IsAbs(path) {
		v.fail("%q is relative; give an absolute path, or one that starts with ~/", path)
	}
	return filepath.Clean(path)
}

func expandHome(v value, path string) string {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		v.fail("cannot expand ~: %v; give an absolute path", err)
		return ""
	}
	return filepath.Join(home, path[1:])
}

func glob(v value) string {
	pattern := v.word()
	if !doublestar.ValidatePattern(pattern) {
		v.fail("%q is not a valid glob; close every [ and {", pattern)
	}
	return pattern
}

func environment(v value) map[string]string {
	env := map[string]string{}
	for _, entry := range v.entries() {
		if entry.key == "" || strings.Contains(entry.key, "=") {
			entry.fail("not the name of a variable; write NAME: value")
			continue
		}
		env[entry.key] = entry.text()
	}
	return env
}

func extensions(v value) []Extension {
	all := []Extension{}
	for _, entry := range v.entries() {
		next := Extension{Ext: strings.ToLower(entry.key), Language: entry.word()}
		twin := slices.IndexFunc(all, func(e Extension) bool { return e.Ext == next.Ext })
		switch {
		case !strings.HasPrefix(next.Ext, "."):
			entry.fail("an extension starts with a dot; write %q", "."+strings.TrimLeft(next.Ext, "*."))
		case twin < 0:
			all = append(all, next)
		case all[twin] != next:
			entry.fail("case is ignored, and %s is already mapped to %s; keep one", next.Ext, all[twin].Language)
		}
	}
	return all
}
