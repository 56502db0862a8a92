//go:build linux

package release

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/release"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// notRun are the commands that cannot run here, with the reason. They are only proofread.
var notRun = map[string]string{
	`^make (demo|test|lint)\b`:                 "CI runs these, and this test is part of one",
	`^make (dist|plugin)\b`:                    "they write in the checkout; the tests here and in test/harness run the same program",
	`^make generate\b|^go test .* -update`:     "they write in the checkout; make lint and the tests compare what they would write",
	`^make (bench|chaos|fuzz)\b|^go test `:     "they take minutes",
	`^go run \./(test|chaos)/`:                 "they take minutes",
	`^scripts/release-branch|^git push |^dsh `: "they change the repository or need the harness; test/harness runs them on a repository of its own",
	`ssh:build`:          "it needs another machine; test/scope has an sshd",
	`Ubuntu|--scope wsl`: "they need WSL; test/wine has a stand-in",
}

// sample has the files that the manual's commands name.
var sample = rig.Files{
	"go.mod":      "module example.com/project\n\ngo 1.22\n",
	"add.go":      "package project\n\nfunc Add(a, b int) int { return a + b }\n",
	"src/main.go": "package src\n\ntype Server struct{}\n",
	"lib/lib.go":  "package lib\n",
	"Makefile":    "test:\n\ttouch tested\n",
}

// reader is a user who follows the manual, in ~/src/project.
type reader struct {
	*user
	project string
}

func newReader(t *testing.T) reader {
	u := newUser(t)
	r := reader{u, filepath.Join(u.home, "src", "project")}
	check(t, sample.Write(r.project))
	// With the servers in the cache, installing them needs no network.
	cache := filepath.Join(u.home, ".cache", "toolkeeper")
	u.variables = append(u.variables, "PATH="+filepath.Dir(stage.Binary)+":"+os.Getenv("PATH"), "TOOLKEEPER_CACHE_DIR="+cache,
		"GOBIN="+filepath.Join(u.home, "go", "bin"), "CGO_ENABLED=0", "GOFLAGS="+release.CompileFlags, "TOOLKEEPER_DEV_DIR="+stage.Dev)
	u.run(r.project, `mkdir -p "$TOOLKEEPER_CACHE_DIR/servers"; ln -s "$TOOLKEEPER_DEV_DIR"/servers/*/ "$TOOLKEEPER_CACHE_DIR/servers"
		git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm first`)
	return r
}

func TestTheManualsCodeBlocksWork(t *testing.T) {
	need(t, "git", "gopls", "vtsls")
	first, done := newReader(t), map[string]bool{}
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			steps := []string{b.text}
			if b.language == "sh" || b.language == "powershell" {
				steps = strings.Split(regexp.MustCompile(`(?m) +# .*$`).ReplaceAllString(strings.TrimSpace(b.text), ""), "\n")
			}
			for _, step := range steps {
				if b.language == "" || b.language == "text" || done[step] { // the first two are output
					continue
				}
				done[step] = true
				t.Run(filepath.Base(p.name), func(t *testing.T) {
					t.Log(step)
					reader{&user{t, first.home, first.variables}, first.project}.follow(b.language, step)
				})
			}
		}
	}
}

func (r reader) follow(language, text string) {
	switch language {
	case "sh", "powershell":
		r.enter(text)
	case "yaml":
		r.configure(text)
	case "json":
		r.addToClient(text)
	case "toml":
		// These two values are written as in JSON.
		entry := regexp.MustCompile(`(?m)^command = (.*)\nargs = (.*)`).FindStringSubmatch(text)
		if entry == nil {
			r.Fatal("it has no command with args")
		}
		r.addToClient(`{"servers": {"toolkeeper": {"command": ` + entry[1] + `, "args": ` + entry[2] + `}}}`)
	case "go":
		dir := r.TempDir()
		check(r.T, rig.Files{"main.go": text}.Write(dir))
		r.run(rig.Checkout(), "go build -o "+dir+" "+dir+"/main.go")
		expect(r.T, r.run(r.project, dir+"/main"), "no diagnostics")
	default:
		r.Fatalf("this test cannot try a block of %s", language)
	}
}

func (r reader) enter(line string) {
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }
	for pattern, reason := range notRun {
		if matches(pattern) {
			r.Log("not run:", reason)
			r.proofread(line)
			return
		}
	}
	if matches(`^toolkeeper (exec|shell|doctor)|--scope local`) {
		need(r.T, "bwrap")
	}
	switch _, server, _ := strings.Cut(line, " -- "); {
	case matches(`^(claude|codex) mcp add `): // the clients are not ours to install
		r.ask(r.command(r.project, "exec "+server))
	case matches(`^toolkeeper mcp`):
		r.ask(r.command(r.project, "exec "+line))
	case matches(`^toolkeeper serve`):
		r.visit(r.project, regexp.MustCompile(`:\d+`).ReplaceAllString(line, ":0"))
	case matches(`^go run \./examples/`):
		r.visit(rig.Checkout(), line)
	case matches(`^toolkeeper shell`):
		expect(r.T, r.run(r.project, `echo 'echo $((6 * 7)); exit' | `+line), "42")
	case matches(`^(CGO_ENABLED=0 )?go `):
		r.run(rig.Checkout(), line)
	case matches(`^(sha256sum|tar) `):
		r.run(filepath.Dir(archive(r.T)), strings.Replace(line, "amd64", runtime.GOARCH, 1))
	case matches(`^ln `):
		expect(r.T, r.run(r.home, line+"; .local/bin/toolkeeper version"), "toolkeeper v")
	default:
		r.run(r.project, line)
	}
}

// proofread checks that a command's flags, target or files exist.
func (r reader) proofread(line string) {
	switch words := strings.Fields(line); words[0] {
	case "toolkeeper":
		expect(r.T, r.run(r.project, "toolkeeper "+words[1]+" --help "+strings.Join(words[2:], " ")), "toolkeeper "+words[1])
	case "make":
		r.run(rig.Checkout(), "make --dry-run "+words[1])
	case "go":
		r.run(rig.Checkout(), "go list "+regexp.MustCompile(`\./\S+`).FindString(line))
	case "dsh":
		version := strings.Split(filepath.Base(archive(r.T)), "_")[1]
		if tarball := words[len(words)-1]; strings.HasSuffix(tarball, ".tgz") {
			expect(r.T, tarball, "dist/dsh-toolkeeper-"+version+".tgz")
		}
	case "git":
	default:
		r.run(rig.Checkout(), "test -x "+words[0])
	}
}

// ask puts a question to an MCP server.
func (r reader) ask(server *exec.Cmd) {
	server.Stderr = r.Output()
	client, err := rig.Connect(r.Context(), server, nil)
	check(r.T, err)
	defer client.Close()
	reply, err := client.Call(r.Context(), "lsp_diagnostics", rig.Args{"file_path": "add.go"})
	check(r.T, err)
	expect(r.T, reply.Text, "add.go: no diagnostics")
}

// addToClient starts the server as an editor would, from a folder other than the project.
func (r reader) addToClient(text string) {
	var sections map[string]map[string]struct {
		Command string
		Args    []string
	}
	check(r.T, json.Unmarshal([]byte(strings.ReplaceAll(text, "${workspaceFolder}", r.project)), &sections))
	if len(sections) != 1 {
		r.Fatal("it is no client's list of servers")
	}
	dir := r.project
	if strings.Contains(text, "${workspaceFolder}") {
		dir = r.home
	}
	for _, servers := range sections {
		server := r.command(dir, `exec "$0" "$@"`)
		server.Args = append(append(server.Args, servers["toolkeeper"].Command), servers["toolkeeper"].Args...)
		r.ask(server)
	}
}

// visit opens the address that a command prints.
func (r reader) visit(dir, line string) {
	command := r.command(dir, line)
	server, err := proc.Start(proc.Spec{Path: command.Path, Args: command.Args[1:], Dir: dir, Env: command.Environ()})
	check(r.T, err)
	defer server.Close()
	printed, _ := bufio.NewReader(server.Stdout()).ReadString('\n')
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\S+`).FindString(printed))
	if err != nil {
		r.Fatalf("%v\n%s%s", err, printed, server.StderrTail())
	}
	defer response.Body.Close()
	expect(r.T, response.Status, "200")
}

// configure loads a configuration file, or a patch for the harness.
func (r reader) configure(text string) {
	var rows []struct {
		ID     string
		Config map[string]any
	}
	if yaml.Unmarshal([]byte(text), &rows) == nil {
		for _, row := range rows {
			data, err := json.Marshal(row.Config)
			check(r.T, err)
			check(r.T, config.Default().ReadRow(row.ID, data))
		}
		return
	}
	dir := r.TempDir()
	check(r.T, rig.Files{"config.yaml": text}.Write(dir))
	c, err := config.Load(filepath.Join(dir, "config.yaml"))
	check(r.T, err)
	check(r.T, tree.Check(c))
}
