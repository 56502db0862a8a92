//go:build linux

package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/fakels"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// capped runs the binary with 512 MiB of data and 20 s of CPU, which no load on the machine adds to.
func capped(args ...string) *exec.Cmd {
	return exec.Command("sh", append([]string{"-c", `ulimit -S -d 524288 && ulimit -S -t 20 && exec "$@"`, "sh", stage.Binary}, args...)...)
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func forever(start, part string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &endless{text: strings.Repeat(part, 1<<15)})
}

// load is one run of the binary under the caps.
type load struct {
	files rig.Files
	// huge is a file of 64 GiB, which takes no room on the disk.
	huge   string
	config string
	// command is a tool's name, or mcp.
	command string
	args    any
	stdin   io.Reader
	exit    int
	want    string
}

func (l load) run(t *testing.T) {
	p, config := newProject(t, l.files), filepath.Join(t.TempDir(), "config.yaml")
	if l.huge != "" {
		p.write(rig.Files{l.huge: ""})
		p.check(os.Truncate(p.path(l.huge), 64<<30))
	}
	// The race detector's memory would not fit under the cap.
	server := rig.Args{"command": "sh", "args": []string{"-c", `ulimit -S -d unlimited && exec "$0"`, must(os.Executable())}, "warmupMs": 0}
	p.check(os.WriteFile(config, []byte(cmp.Or(l.config, fakels.Script{}.Config(server))), 0o600))

	argv := []string{"call", l.command, "-"}
	if l.command == "mcp" {
		argv = []string{"mcp"}
	}
	command := capped(append(argv, "--workspace", p.dir, "--config", config, "--scope=local", unconfined)...)
	if command.Stdin = l.stdin; l.stdin == nil {
		command.Stdin = strings.NewReader(string(must(json.Marshal(l.args))))
	}
	out, _ := command.CombinedOutput() // the status is judged
	if exit := command.ProcessState.ExitCode(); exit != l.exit || !strings.Contains(string(out), l.want) || len(out) > 64<<10 {
		t.Errorf("exit %d with %d bytes:\n%.1000s\nwant exit %d and %q", exit, len(out), out, l.exit, l.want)
	}
}

func runLoads(t *testing.T, loads map[string]load) {
	for name, l := range loads {
		t.Run(name, l.run)
	}
}

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestMessagesAndArgumentsPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "fs_list", "_meta": {"a": `
	glob := func(pattern, want string) load {
		return load{command: "fs_glob", args: rig.Args{"pattern": pattern}, exit: 1, want: want}
	}
	runLoads(t, map[string]load{
		"a long message":  {command: "mcp", stdin: forever(call+`"`, "x"), exit: 1, want: "more than 64 MiB"},
		"a wide message":  {command: "mcp", stdin: forever(call+"[", "{},"), exit: 1, want: "more than 500000 values"},
		"a deep message":  {command: "mcp", stdin: strings.NewReader(call + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "}}}\n"), exit: 1, want: "depth of 1000"},
		"long arguments":  {command: "fs_list", stdin: forever(`{"path": "`, "x"), exit: 2, want: "more than 64 MiB"},
		"wide arguments":  {command: "fs_list", stdin: strings.NewReader("[" + strings.Repeat("{},", 5<<20) + "0]"), exit: 1, want: "more than 1000 names"},
		"deep arguments":  {command: "fs_list", stdin: strings.NewReader(strings.Repeat("[", 16<<20)), exit: 1, want: "more than 1000 names"},
		"a long path":     {command: "fs_read", args: rig.Args{"path": strings.Repeat("a/", 1<<20)}, exit: 1, want: "the limit is 16384"},
		"a long glob":     glob(strings.Repeat("*", 5000), "the limit is 4096"),
		"a glob's braces": glob(strings.Repeat("{a,b}", 100), "more than 1000 alternatives"),
		"repeats":         {command: "fs_grep", args: rig.Args{"pattern": strings.Repeat("(a|bc){1000}", 1000)}, exit: 1, want: "more than 20000 parts"},
		"a long command":  {command: "shell_run", args: rig.Args{"command": ": " + strings.Repeat("x", 1<<20)}, exit: 1, want: "128 KiB"},
	})
}

func TestConfigurationsPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	const free = "lsp:\n  servers:\n    a:\n      configuration: "
	doubling := func(first string) string {
		items := []string{free, "&a0 " + first}
		for i := range 40 {
			items = append(items, fmt.Sprintf("&a%d [*a%d, *a%[2]d]", i+1, i))
		}
		return strings.Join(items, "\n      - ")
	}
	for want, config := range map[string]string{
		"larger than 1 MiB":          strings.Repeat("#\n", 1<<20),
		"nested more than 100 deep":  free + "&a [*a]",
		"exceeded max depth":         free + strings.Repeat("[", 1<<19),
		"more than 200000 values":    doubling("[" + strings.Repeat("0,", 1000) + "]"),
		"larger than 16 MiB":         doubling(strings.Repeat("x", 1<<19)),
		"the limit is 500":           "lsp:\n  servers:\n" + numbered(50_000, "    s%d: {}\n"),
		"only the first 50 mistakes": numbered(80_000, "k%d: 1\n"),
	} {
		t.Run(want, load{config: config, command: "fs_list", exit: 2, want: want}.run)
	}
}

func TestFilesPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	format := func(editorconfig, want string) load {
		return load{files: rig.Files{"a.x": "\ta\n", ".editorconfig": editorconfig}, command: "lsp_format", args: aboutA, exit: 1, want: want}
	}
	runLoads(t, map[string]load{
		"source":           {huge: "a.x", command: "lsp_diagnostics", args: aboutA, exit: 1, want: "lsp.maxDocumentBytes"},
		"to read":          {huge: "a", command: "fs_read", args: rig.Args{"path": "a"}, exit: 1, want: "scope.maxFileBytes"},
		"to search":        {huge: "a", command: "fs_grep", args: rig.Args{"path": "a", "pattern": "a"}, exit: 1, want: "is a binary file"},
		"to edit":          {huge: "a", command: "fs_edit", args: rig.Args{"path": "a", "old_text": "a", "new_text": "b"}, exit: 1, want: "scope.maxFileBytes"},
		".gitignore":       {huge: ".gitignore", command: "fs_glob", args: rig.Args{"pattern": "*"}, exit: 1, want: "the limit for ignore rules"},
		".editorconfig":    format(strings.Repeat("[*]\n", 1<<20), "more than 262144 bytes"),
		"a section's name": format("["+strings.Repeat("*a", 2000)+"]\n", "the limit is 1024"),
		"a range":          format("[{1..999999999999}]\n", "more than 10000 numbers"),
		"an edit's result": {
			files: rig.Files{"a": strings.Repeat("a", 1<<20)}, command: "fs_edit", exit: 1, want: "scope.maxFileBytes",
			args: rig.Args{"path": "a", "old_text": "a", "new_text": strings.Repeat("b", 1<<20), "replace_all": true},
		},
	})
}

func TestWhatIsWithinTheLimitsFitsUnderAMemoryCap(t *testing.T) {
	blank := rig.Files{"a": strings.Repeat("\n", 32<<20)}
	runLoads(t, map[string]load{
		"a write":                 {command: "fs_write", stdin: strings.NewReader(`{"path": "a", "content": "` + strings.Repeat("x", 32<<20) + `"}`), want: "33554432 bytes"},
		"a read":                  {files: blank, command: "fs_read", args: rig.Args{"path": "a"}, want: "33554432 lines"},
		"an edit":                 {files: blank, command: "fs_edit", args: rig.Args{"path": "a", "old_text": "\n", "new_text": "x", "replace_all": true}, want: "33554432 places"},
		"a search":                {files: blank, command: "fs_grep", args: rig.Args{"pattern": "^"}, want: "a:1:"},
		"past a huge file":        {files: broken, huge: "disk.img", command: "fs_grep", args: rig.Args{"pattern": "BAD"}, want: "a.x:1:"},
		"past it with no literal": {files: broken, huge: "disk.img", command: "fs_grep", args: rig.Args{"pattern": "[A-D]{3}"}, want: "a.x:1:"},
		"beside a huge file":      {files: broken, huge: "dump.x", command: "lsp_diagnostics", args: aboutA, want: "1 error"},
	})
}
