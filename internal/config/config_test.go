package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

var ignorePlaces = cmpopts.IgnoreUnexported(Server{})

// isolate gives the test a home of its own, and returns it.
func isolate(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	t.Setenv("TOOLKEEPER_CONFIG", "")
	return home
}

func mustParse(t *testing.T, name, text string) *Config {
	t.Helper()
	c, err := Parse(name, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const everyKey = `trustedWorkspaces: [~/src, ~]
lsp:
  maxDiagnostics: 1
  maxSymbols: 2
  maxCodeActions: 3
  maxResultChars: 4
  maxDiffLines: 5
  maxDocumentBytes: 6
  timeoutMs: 7e3
  idleTimeoutMs: 0
  maxServers: 9
  maxMemoryMb: 15
  errorsAfterEdit: false
  errorsAfterEditMs: 14
  servers:
    zeta:
      disabled: true
      command: ~/bin/zeta
      args: [--port, 8080, 1.10, true]
      env: {DEBUG: 1, CAFÉ: "日本"}
      extensionToLanguage: {.Z: zeta, .a: alpha}
      fileGlobs: ["**/*.{z,a}"]
      projectMarkers: [zeta.toml]
      rootMarkers: [.git]
      initializationOptions: {n: 1, x: 0.5, day: 2027-01-02, 7: [null, false]}
      configuration: text
      formattingOptions: {tabSize: 4}
      maxMessageBytes: 10
      maxStderrBytes: 11
      killGraceMs: 12
      shutdownTimeoutMs: 13
      warmupMs: 0
    gopls:
`

func TestEveryKeyIsReadHoweverTheFileWasSaved(t *testing.T) {
	home := isolate(t)
	want := &Config{
		Scope: defaultScope(), IDE: defaultIDE(), Apps: defaultApps(),
		TrustedWorkspaces: []string{filepath.Join(home, "src"), home},
		LSP: LSP{
			MaxDiagnostics: 1, MaxSymbols: 2, MaxCodeActions: 3, MaxResultChars: 4, MaxDiffLines: 5,
			MaxDocumentBytes: 6, TimeoutMs: 7000, MaxServers: 9, MaxMemoryMB: 15, ErrorsAfterEditMs: 14,
			Servers: []Server{{
				ID: "zeta", Disabled: true, Command: filepath.Join(home, "bin", "zeta"),
				Args:                  []string{"--port", "8080", "1.10", "true"},
				Env:                   map[string]string{"DEBUG": "1", "CAFÉ": "日本"},
				ExtensionToLanguage:   []Extension{{".z", "zeta"}, {".a", "alpha"}},
				FileGlobs:             []string{"**/*.{z,a}"},
				ProjectMarkers:        []string{"zeta.toml"},
				RootMarkers:           []string{".git"},
				InitializationOptions: map[string]any{"n": int64(1), "x": 0.5, "day": "2027-01-02", "7": []any{nil, false}},
				Configuration:         "text",
				FormattingOptions:     map[string]any{"tabSize": int64(4)},
				MaxMessageBytes:       10, MaxStderrBytes: 11, KillGraceMs: 12, ShutdownTimeoutMs: 13,
			}, DefaultServer("gopls")},
		},
	}
	for name, text := range map[string]string{
		"plain":            everyKey,
		"BOM":              "\uFEFF" + everyKey,
		"CRLF":             strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(everyKey, "\n", "\r"),
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)),
		"no final newline": strings.TrimSpace(everyKey),
		"document markers": "---\n" + everyKey + "---\n",
	} {
		if diff := cmp.Diff(want, mustParse(t, "c.yaml", text), ignorePlaces); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestNothingSaidMeansTheDefaults(t *testing.T) {
	for _, text := range []string{"", "\uFEFF", "# later\n", "{}", "null", "lsp:", "lsp: {}", "lsp:\n  servers:\n  timeoutMs: null\ntrustedWorkspaces:"} {
		if diff := cmp.Diff(Default(), mustParse(t, "c.yaml", text)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestJSONMayBeIndentedWithTabs(t *testing.T) {
	c := mustParse(t, "c.json", "{\n\t\"lsp\": {\n\t\t\"servers\": {\"a\":{\"args\":[]}}\n\t}\n}\n")
	if args := c.LSP.Servers[0].Args; args == nil || len(args) != 0 {
		t.Errorf("args = %#v, want given and empty", args)
	}
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	for text, plain := range map[string]string{
		`{"scope": {"sshArgs": ["\/a\t\\", "\ud83d\ude00"]}}` + "\n\t\n": `scope: {sshArgs: ["/a\t\\", 😀]}`,
		"scope: {timeoutMs: 01000, sessionSandbox: no}":                  "scope: {timeoutMs: 1000, sessionSandbox: false}",
	} {
		if diff := cmp.Diff(mustParse(t, "c", plain).Scope, mustParse(t, "c", text).Scope); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestWrittenKeysWinOverMergedOnes(t *testing.T) {
	c := mustParse(t, "c.yaml", `lsp:
  servers:
    a: &a {command: a, args: &args [x], killGraceMs: 1}
    b: &b {command: b, warmupMs: 2, killGraceMs: 3}
    c: {command: c, <<: [*a, *b], fileGlobs: *args}
`)
	want := DefaultServer("c")
	want.Command, want.Args, want.FileGlobs, want.KillGraceMs, want.WarmupMs = "c", []string{"x"}, []string{"x"}, 1, 2
	if diff := cmp.Diff(want, c.LSP.Servers[2], ignorePlaces); diff != "" {
		t.Error(diff)
	}
}

func TestRelativeCommandIsTakenFromTheFilesFolder(t *testing.T) {
	dir := t.TempDir()
	c := mustParse(t, filepath.Join(dir, "c.yaml"), "lsp: {servers: {a: {command: ./bin/a}, b: {command: b}}}")
	if a, b := c.LSP.Servers[0].Command, c.LSP.Servers[1].Command; a != filepath.Join(dir, "bin", "a") || b != "b" {
		t.Errorf("commands = %q, %q", a, b)
	}
}

func TestMistakesNameFileLineAndKey(t *testing.T) {
	const server = "lsp:\n  servers:\n    a:\n      "
	for text, want := range map[string]string{
		"lsp:\n  timeout_ms: 1":                   "c.yaml:2: lsp.timeout_ms: unknown key; did you mean timeoutMs?",
		"tools: {}":                               "c.yaml:1: tools: unknown key; the keys here are apps, ide, lsp, metricsAddress, scope, trustedWorkspaces",
		"lsp:\n  timeoutMs: 60s":                  `c.yaml:2: lsp.timeoutMs: expected a whole number from 1 to 604800000, found the text "60s"`,
		"lsp:\n  maxSymbols: -1":                  "c.yaml:2: lsp.maxSymbols: expected a whole number from 1 to 1000000, found -1",
		"lsp:\n  maxSymbols: 1.5":                 "c.yaml:2: lsp.maxSymbols: expected a whole number from 1 to 1000000, found 1.5",
		"lsp:\n  maxServers: 1e30":                "c.yaml:2: lsp.maxServers: expected a whole number from 1 to 1024, found 1e30",
		"lsp:\n  servers: [a]":                    "c.yaml:2: lsp.servers: expected a mapping (key: value), found a list",
		"- a":                                     "c.yaml:1: expected a mapping (key: value), found a list",
		"lsp: {}\nlsp: {}":                        "c.yaml:2: lsp: duplicate key, first given on line 1; keep one",
		"lsp:\n  servers:\n\ta: {}":               "c.yaml:3: indented with a tab, which YAML forbids; use spaces",
		"lsp:\n  timeoutMs: 1\n\ta: 2":            "c.yaml:3: indented with a tab, which YAML forbids; use spaces",
		"```yaml\nlsp: {}\n```":                   "c.yaml:1: a Markdown fence was pasted in; remove the lines of ```",
		"// mine\n{\n\"lsp\": {}}":                "c.yaml:1: // starts no comment in YAML or JSON; use #",
		"ide:\n  a:\u00a01\n  b: 2":               "c.yaml:2: has a no-break space, as text from a web page may; type a plain one",
		"ide:\n\u00a0\u00a0a: 1":                  "c.yaml:2: \u00a0\u00a0a: has a no-break space, as text from a web page may; type a plain one",
		"ide:\n  a:1\n  b: 2":                     "c.yaml:2: a key's colon needs a space after it",
		"{\n\"a\": \"//\", // mine\n\"lsp\": {}}": "c.yaml:2: // starts no comment in YAML or JSON; use #",
		"lsp:\n# caf\xe9\nide:":                   "c.yaml:2: not valid UTF-8; save the file as that",
		"\n" + `ide: {lockDir: "C:\Users"}`:       "c.yaml:2: not valid YAML or JSON: did not find expected hexdecimal number; " + backslashRemedy,
		server + `command: "C:\new"`:              `c.yaml:4: lsp.servers.a.command: "C:\new" has a control character; ` + backslashRemedy,
		"lsp:\n  a: b: c":                         "c.yaml:2: not valid YAML or JSON: mapping values are not allowed in this context",
		"lsp: {}\n---\nlsp: {}":                   "c.yaml:3: a second YAML document starts here; join the two, and remove the --- between them",
		"trustedWorkspaces:\n- src":               `c.yaml:2: trustedWorkspaces[0]: "src" is relative; give an absolute path, or one that starts with ~/`,
		server + "command: !!js x()":              "c.yaml:4: lsp.servers.a.command: the tag !!js is not supported, and nothing is evaluated; write the value itself",
		server + "configuration: [!e 1]":          "c.yaml:4: lsp.servers.a.configuration[0]: the tag !e is not supported, and nothing is evaluated; write the value itself",
		server + "configuration: .inf":            "c.yaml:4: lsp.servers.a.configuration: expected a finite number, found .inf",
		server + "command: ' '":                   "c.yaml:4: lsp.servers.a.command: must not be blank",
		server + "command: [a, b]":                "c.yaml:4: lsp.servers.a.command: expected text, found a list",
		server + "args: --stdio":                  `c.yaml:4: lsp.servers.a.args: expected a list, such as [a, b], found the text "--stdio"`,
		server + "disabled: maybe":                `c.yaml:4: lsp.servers.a.disabled: expected true or false, found the text "maybe"`,
		server + "env: {A=1}":                     "c.yaml:4: lsp.servers.a.env.A=1: not the name of a variable; write NAME: value",
		server + "fileGlobs: ['[a']":              `c.yaml:4: lsp.servers.a.fileGlobs[0]: "[a" is not a valid glob; close every [ and {`,

		server + "extensionToLanguage: {go: go}":        `c.yaml:4: lsp.servers.a.extensionToLanguage.go: an extension starts with a dot; write ".go"`,
		server + "extensionToLanguage: {.c: c, .C: cc}": "c.yaml:4: lsp.servers.a.extensionToLanguage..C: case is ignored, and .c is already mapped to c; keep one",

		"tools: 1\nlsp:\n  maxSymbol: 1": "c.yaml:1: tools: unknown key; the keys here are apps, ide, lsp, metricsAddress, scope, trustedWorkspaces\n" +
			"c.yaml:3: lsp.maxSymbol: unknown key; did you mean maxSymbols?",
	} {
		if _, err := Parse("c.yaml", []byte(text)); fmt.Sprint(err) != want {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEndlessInputIsRefused(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("{a0: &a0 [x, x, x, x]")
	for i := range 40 {
		fmt.Fprintf(&bomb, ", a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]", i+1, i)
	}
	for value, want := range map[string]string{
		"&a [*a]":                         "aliases are expanded",
		"&a {<<: *a}":                     "aliases are expanded",
		bomb.String() + "}":               "aliases are expanded",
		strings.Repeat("x", maxFileBytes): "larger than 1 MiB",
	} {
		_, err := Parse("c.yaml", []byte("lsp: {servers: {a: {configuration: "+value+"}}}"))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30q: got %.200v, want %q", value, err, want)
		}
	}
}

func TestErrorfPointsAtTheKeyOrElseTheEntry(t *testing.T) {
	s := mustParse(t, "c.yaml", "lsp:\n  servers:\n    a:\n      args: []\n").LSP.Servers[0]
	for want, err := range map[string]error{
		"c.yaml:4: lsp.servers.a.args: bad 1":      s.Errorf("args", "bad %d", 1),
		"c.yaml:3: lsp.servers.a.command: missing": s.Errorf("command", "missing"),
		"lsp.servers.b: odd":                       DefaultServer("b").Errorf("", "odd"),
	} {
		if err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLoadPrefersTheFlagThenTheVariableThenTheUsersFile(t *testing.T) {
	home := isolate(t)
	expect := func(explicit string, want int) {
		t.Helper()
		if c, err := Load(explicit); err != nil || c.LSP.MaxSymbols != want {
			t.Fatalf("Load(%q) = %+v, %v; want maxSymbols %d", explicit, c, err, want)
		}
	}
	write := func(path string, symbols int) string {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, fmt.Appendf(nil, "lsp: {maxSymbols: %d}", symbols), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	expect("", 100)
	dir, _ := os.UserConfigDir()
	misnamed := write(filepath.Join(dir, "toolkeeper", "config.yml"), 1)
	if _, err := Load(""); !strings.Contains(fmt.Sprint(err), misnamed+": not read under this name") {
		t.Errorf("with only config.yml: %v", err)
	}
	write(filepath.Join(dir, "toolkeeper", "config.yaml"), 1)
	expect("", 1)
	t.Setenv("TOOLKEEPER_CONFIG", write(filepath.Join(home, "variable.yaml"), 2))
	expect("", 2)
	expect(write(filepath.Join(home, "flag.yaml"), 3), 3)

	missing := filepath.Join(home, "missing.yaml")
	t.Setenv("TOOLKEEPER_CONFIG", missing)
	for _, explicit := range []string{"", missing, home} {
		if _, err := Load(explicit); !strings.Contains(fmt.Sprint(err), home) {
			t.Errorf("Load(%q) = %v, want an error that names the path", explicit, err)
		}
	}
}
