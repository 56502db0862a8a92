package config

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Scope is the scope section. Its paths are those of the scope's machine, so a
// leading ~ is left for that machine to expand.
type Scope struct {
	// Sandbox is false if nothing is confined, in any mode.
	Sandbox bool
	// SessionSandbox is "true", "auto" or "false".
	SessionSandbox string
	WritableRoots  []string
	// ReadableRoots are shown although they would be hidden.
	ReadableRoots []string
	Network       bool
	// SocketIsolation is "off", "session-bus" or "strict".
	SocketIsolation string
	// Allow holds some of Grants.
	Allow []string
	// MaxMemoryMB and MaxProcesses need systemd; 0 is no limit.
	MaxMemoryMB, MaxProcesses int

	Cwd, Shell string
	LoginShell bool
	ForwardEnv []string

	TimeoutMs, MaxTimeoutMs, GraceMs int
	MaxOutputBytes                   int
	MaxFileBytes, DiffBasisMaxBytes  int64
	WatchMaxDepth                    int

	// Launchers are command lines by name. Each runs the words that are added to it.
	Launchers map[string][]string
	// SSHArgs go before the host's name.
	SSHArgs []string
	// AgentBinaries are Linux builds on this machine, by architecture.
	AgentBinaries map[string]string

	WSL WSL
}

// Grants are the names of what a sandbox closes unless scope.allow lists it.
var Grants = []string{
	"session-bus", "system-bus", "containers", "abstract-sockets", "host-tmp", "signals", "terminal-input",
	"git-hooks", "git-config", "ide-locks", "toolkeeper", "credentials", "interop",
}

func defaultScope() Scope {
	return Scope{
		Sandbox: true, SessionSandbox: "auto", Network: true, SocketIsolation: "strict",
		TimeoutMs: 120_000, MaxTimeoutMs: 600_000, GraceMs: 3000,
		MaxOutputBytes: 64_000, MaxFileBytes: 32 << 20, DiffBasisMaxBytes: 10 << 20,
		WSL: defaultWSL(),
	}
}

func readScope(v value, s *Scope) { v.fields(scopeKeys(s)) }

func scopeKeys(s *Scope) keys {
	known := keys{
		"sandbox":         func(v value) { s.Sandbox = v.boolean() },
		"sessionSandbox":  func(v value) { s.SessionSandbox = v.choice("true", "auto", "false") },
		"writableRoots":   list(&s.WritableRoots, scopePath),
		"readableRoots":   list(&s.ReadableRoots, scopePath),
		"network":         func(v value) { s.Network = v.boolean() },
		"socketIsolation": func(v value) { s.SocketIsolation = v.choice("off", "session-bus", "strict") },
		"allow":           list(&s.Allow, func(v value) string { return v.choice(Grants...) }),
		"maxMemoryMb":     number(&s.MaxMemoryMB, 0, 1<<24),
		"maxProcesses":    number(&s.MaxProcesses, 0, maxCount),

		"cwd": func(v value) {
			if v.text() != "" {
				s.Cwd = scopePath(v)
			}
		},
		"shell":      func(v value) { s.Shell = v.text() },
		"loginShell": func(v value) { s.LoginShell = v.boolean() },
		"forwardEnv": list(&s.ForwardEnv, forwardedName),

		"timeoutMs":         number(&s.TimeoutMs, 1, maxMs),
		"maxTimeoutMs":      number(&s.MaxTimeoutMs, 1, maxMs),
		"graceMs":           number(&s.GraceMs, 0, 60_000),
		"maxOutputBytes":    number(&s.MaxOutputBytes, 1, 16<<20),
		"maxFileBytes":      number(&s.MaxFileBytes, 1, 48<<20),
		"diffBasisMaxBytes": number(&s.DiffBasisMaxBytes, 0, 24<<20),
		"watchMaxDepth":     number(&s.WatchMaxDepth, 0, maxCount),

		"launchers": func(v value) { s.Launchers = launchers(v) },
		"sshArgs":   list(&s.SSHArgs, value.word),
		"agentBinaries": func(v value) {
			s.AgentBinaries = map[string]string{}
			binary := func(v value) { s.AgentBinaries[v.key] = trustedFolder(v) }
			v.fields(keys{"amd64": binary, "arm64": binary})
		},
	}
	maps.Copy(known, wslKeys(&s.WSL))
	return known
}

func (v value) choice(choices ...string) string {
	text := strings.ToLower(v.text())
	if v.isText() && !slices.Contains(choices, text) {
		v.mismatch("one of " + strings.Join(choices, ", "))
	}
	return text
}

func scopePath(v value) string {
	given := v.word()
	if given != "" && !path.IsAbs(given) && given != "~" && !strings.HasPrefix(given, "~/") {
		v.fail("%q is not a Linux path from the top; give one that starts with / or ~/", given)
	}
	return path.Clean(given)
}

func forwardedName(v value) string {
	name := v.word()
	if strings.EqualFold(name, "PATH") || strings.Contains(name, "=") {
		v.fail("%q cannot be forwarded; give the name of a variable other than PATH", name)
	}
	return name
}

func launchers(v value) map[string][]string {
	all := map[string][]string{}
	for _, entry := range v.entries() {
		var words []string
		list(&words, value.word)(entry)
		switch {
		case slices.Contains([]string{"", "none", "local", "wsl", "shared"}, entry.key) || strings.Contains(entry.key, ":"):
			entry.fail("that name is taken or has a colon; choose another")
		case len(words) == 0:
			entry.fail("give a command, such as [docker, exec, -i, dev]")
		default:
			words[0] = command(entry.items()[0])
			all[entry.key] = words
		}
	}
	return all
}
