package config

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Apps is the apps section.
type Apps struct {
	Servers []AppServer
	// Prompts is prompts.autoInject.
	Prompts []AppPrompt
	// Folder is where stdio servers run, and what their cwd is relative to.
	Folder string

	ToolCallTimeoutMs int
	// MaxBodyBytes bounds a View's document, and each of its requests.
	MaxBodyBytes int
	// MaxResultMetaBytes bounds the result that is stored for a View.
	MaxResultMetaBytes int
}

// AppServer is one entry of apps.servers. It has either a Command or a URL.
type AppServer struct {
	Name string

	// Command is a name to look up, or a path, which may be relative to Cwd.
	Command          string
	Args             []string
	Cwd              string
	Env              map[string]string
	ForwardWorkspace bool

	URL     string
	Headers map[string]string
}

// AppPrompt is a server's prompt that belongs in the system prompt.
type AppPrompt struct {
	Server, Name string
	Arguments    map[string]string
}

const (
	stdioTransport = "stdio"
	httpTransport  = "streamable-http"
	// maxAppBytes is the most that an MCP message may hold.
	maxAppBytes = 16 << 20
)

func defaultApps() Apps {
	return Apps{ToolCallTimeoutMs: 60000, MaxBodyBytes: 512 << 10, MaxResultMetaBytes: 256 << 10}
}

func readApps(v value, a *Apps) {
	var prompts []value
	v.fields(keys{
		"servers": func(v value) {
			for _, item := range v.items() {
				s := readAppServer(item)
				if s.Name != "" && a.hasServer(s.Name) {
					item.fail("another server is already named %s; give each its own serverName", s.Name)
				}
				a.Servers = append(a.Servers, s)
			}
		},
		"prompts":            func(v value) { v.fields(keys{"autoInject": func(v value) { prompts = v.items() }}) },
		"toolCallTimeoutMs":  number(&a.ToolCallTimeoutMs, 1, maxMs),
		"maxBodyBytes":       number(&a.MaxBodyBytes, 1, maxAppBytes),
		"maxResultMetaBytes": number(&a.MaxResultMetaBytes, 1, maxAppBytes),
	})
	// They name servers, which may come later in the file.
	for _, item := range prompts {
		a.Prompts = append(a.Prompts, readAppPrompt(item, a))
	}
	if len(a.Servers) > 0 && !v.folderless {
		var err error
		if a.Folder, err = filepath.Abs(filepath.Dir(v.file)); err != nil {
			v.fail("cannot find the folder of this file: %v", err)
		}
	}
}

func (a *Apps) hasServer(name string) bool {
	return slices.ContainsFunc(a.Servers, func(s AppServer) bool { return s.Name == name })
}

func readAppServer(v value) (s AppServer) {
	var transport string
	given := v.fields(keys{
		"serverName": func(v value) { s.Name = serverName(v) },
		"transport": func(v value) {
			if transport = v.text(); transport != stdioTransport && transport != httpTransport {
				v.mismatch(stdioTransport + " or " + httpTransport)
			}
		},
		"command":          func(v value) { s.Command = expandHome(v, v.word()) },
		"args":             list(&s.Args, value.text),
		"cwd":              func(v value) { s.Cwd = expandHome(v, v.text()) },
		"env":              func(v value) { s.Env = environment(v) },
		"forwardWorkspace": func(v value) { s.ForwardWorkspace = v.boolean() },
		"url":              func(v value) { s.URL = endpoint(v) },
		"headers":          func(v value) { s.Headers = headers(v) },
	})
	has := func(key string) bool { _, there := given[key]; return there }
	needed, foreign := "command", []string{"url", "headers"}
	if transport == httpTransport || transport == "" && has("url") && !has("command") {
		transport, needed, foreign = httpTransport, "url", []string{"command", "args", "cwd", "env", "forwardWorkspace"}
	} else {
		transport = stdioTransport
	}
	if s.Name == "" {
		v.fail("a server needs a serverName")
	}
	if s.Command == "" && s.URL == "" {
		v.fail("a %s server needs a %s", transport, needed)
	}
	for _, key := range foreign {
		if has(key) {
			v.fail("a %s server takes no %s; remove it, or change the transport", transport, key)
		}
	}
	return s
}

func serverName(v value) string {
	name := v.text()
	if len(name) > 32 || !madeOf(name, "_-") {
		v.mismatch("1 to 32 letters, digits, _ or -")
	}
	return name
}

// madeOf reports whether text has only ASCII letters, digits and these signs, and is not empty.
func madeOf(text, signs string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(signs, r)
	})
}

// endpoint quotes nothing in its mistake, since a URL may hold a secret.
func endpoint(v value) string {
	text := strings.TrimSpace(v.text())
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		v.fail("expected a URL that starts with http:// or https://")
	}
	return text
}

func headers(v value) map[string]string {
	all := map[string]string{}
	for _, entry := range v.entries() {
		all[entry.key] = strings.TrimSpace(entry.text())
		if !madeOf(entry.key, "!#$%&'*+-.^_`|~") {
			entry.fail("not the name of a header; write Name: value")
		}
		if strings.ContainsFunc(all[entry.key], func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			entry.fail("a header's value must be one line, with no control characters")
		}
	}
	return all
}

func readAppPrompt(v value, a *Apps) (p AppPrompt) {
	v.fields(keys{
		"serverName": func(v value) { p.Server = v.text() },
		"name":       func(v value) { p.Name = v.text() },
		"arguments": func(v value) {
			p.Arguments = map[string]string{}
			for _, entry := range v.entries() {
				p.Arguments[entry.key] = entry.text()
			}
		},
	})
	switch length := utf8.RuneCountInString(p.Name); {
	case !a.hasServer(p.Server):
		v.fail("no server is named %q; give the serverName of one in servers", p.Server)
	case length < 1 || length > 128:
		v.fail("a prompt needs a name of 1 to 128 characters")
	case slices.ContainsFunc(a.Prompts, func(other AppPrompt) bool { return other.Server == p.Server && other.Name == p.Name }):
		v.fail("the prompt %q of %s is already listed; keep one", p.Name, p.Server)
	}
	return p
}
