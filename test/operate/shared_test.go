//go:build linux

package operate

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/test/insist"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func (u *user) sharedProcess() rig.Process {
	process, _ := rig.Inspect(u.only("shared").PID)
	return process
}

func TestClientsThatStartTogetherShareOneTreeAndOneServer(t *testing.T) {
	u := newUser(t, "")
	u.need("bwrap", "gopls")
	var checks sync.WaitGroup
	for i := range 6 {
		checks.Go(func() {
			command := u.command("check", "--shared", "a.go")
			command.Env = append(command.Env, "TERM_SESSION_ID="+strconv.Itoa(i))
			if out, _ := command.CombinedOutput(); !strings.Contains(string(out), "undefined: missing") {
				t.Errorf("got %s", out)
			}
		})
	}
	checks.Wait()
	first := u.only("shared")
	u.check(rig.Files{"a.go": "package m\n"}.Write(u.dir))
	u.expect(u.run("check", "--shared", "a.go"), "no diagnostics")
	if second := u.only("shared"); len(second.Children) != 1 || first.pidOf("gopls") == 0 || second.pidOf("gopls") != first.pidOf("gopls") {
		t.Errorf("the tree was %v, and is %v", first, second)
	}
	u.expect(u.run("exec", "--shared", "sh", "-c", "echo [$TERM_SESSION_ID]; touch ../outside"), "[]", "Read-only")

	// Another confinement has another server, and another environment another tree.
	u.expect(u.run("check", "--shared", "--mode=read-only", "a.go"), "no diagnostics")
	u.check(rig.Files{"tagged.go": "//go:build extra\n\npackage m\n\nvar _ = missing\n"}.Write(u.dir))
	u.variables = []string{"GOFLAGS=-tags=extra"}
	u.expect(u.run("check", "--shared", "tagged.go"), "undefined: missing")
	if trees := u.trees(); len(trees) != 2 || len(trees[0].Children) != 2 {
		t.Errorf("the trees are %v", trees)
	}
}

func TestAClientOutlivesTheSharedTree(t *testing.T) {
	u := newUser(t, "")
	u.need("bwrap", "gopls")
	client := u.connect("--shared", "--scope=local")
	u.diagnose(client, "a.go", "missing")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		job := must(client.Call(t.Context(), "shell_run", rig.Args{"command": "sleep 1000", "background": true})).Text[:10]
		u.end(u.sharedProcess(), signal)
		u.diagnose(client, "a.go", "missing")
		u.expect(must(client.Call(t.Context(), "shell_run", rig.Args{"command": "echo back"})).Text, "back", "lost: "+job)
	}

	// A newer build takes the tree's place, and the older client goes along.
	old := u.sharedProcess()
	u.program = filepath.Join(t.TempDir(), "toolkeeper")
	u.check(exec.Command("cp", stage.Binary, u.program).Run())
	u.check(os.Chtimes(u.program, time.Now(), time.Now().Add(time.Minute)))
	u.expect(u.run("check", "--shared", "a.go"), "missing")
	insist.Gone(t, old)
	u.diagnose(client, "a.go", "missing")
	newer := u.sharedProcess()
	u.expect(newer.Command, u.program)

	// So does one that the user starts.
	u.serve()
	insist.Gone(t, newer)
	if u.diagnose(client, "a.go", "missing"); u.only("serve").pidOf("gopls") == 0 || u.only("shared").PID != 0 {
		t.Errorf("the trees are %v", u.trees())
	}
}

func TestATreeThatWasStartedOnDemandExitsWhenIdle(t *testing.T) {
	u := newUser(t, "lsp: {idleTimeoutMs: 1000}")
	client := u.connect("--shared")
	u.diagnose(client, "none.go", "FS_NOT_FOUND")
	tree := u.sharedProcess()
	u.expect(tree.Command, "serve --on-demand")
	u.check(client.Close())
	insist.Gone(t, tree)
	if left := must(filepath.Glob(u.cache + "/run/*/*.sock")); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestAChangedConfigRestartsOnlyWhatItConcerns(t *testing.T) {
	u := newUser(t, "")
	u.need("gopls", "ruff")
	u.check(rig.Files{"a.py": "print(missing)\n"}.Write(u.dir))
	u.serve()
	client := u.connect("--shared")
	u.diagnose(client, "a.go", "missing")
	u.diagnose(client, "a.py", "ruff", "missing")
	before := u.only("serve")

	u.configure("lsp: {servers: {gopls: {env: {GOFLAGS: -tags=extra}}}}")
	eventually(t, "the end of gopls", func() bool { return u.only("serve").pidOf("gopls") == 0 })
	u.check(rig.Files{"tagged.go": "//go:build extra\n\npackage m\n\nvar _ = absent\n"}.Write(u.dir))
	u.diagnose(client, "tagged.go", "absent")
	changed := u.only("serve")

	u.configure("lsp: {srevers: {}}")
	eventually(t, "the complaint", func() bool { return u.only("serve").Problem != "" })
	u.expect(u.run("status"), "previous one stays in effect", "did you mean servers?")
	u.diagnose(client, "tagged.go", "absent")
	if kept := u.only("serve"); kept.pidOf("ruff") != before.pidOf("ruff") || kept.pidOf("gopls") != changed.pidOf("gopls") {
		t.Errorf("the tree was %v, then %v, and is %v", before, changed, kept)
	}
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func (u *user) overHTTP(s served, query string) *rig.Client {
	transport := &mcp.StreamableClientTransport{Endpoint: s.base + "/mcp" + query, HTTPClient: &http.Client{Transport: bearer(s.token)}, MaxRetries: -1, DisableStandaloneSSE: true}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(u.Context(), transport, nil)
	u.check(err)
	u.Cleanup(func() { _ = session.Close() })
	return &rig.Client{ClientSession: session}
}

func TestAnOpenClientGetsNewLimitsAndABadURLGetsNoOtherProject(t *testing.T) {
	u := newUser(t, "")
	u.need("bwrap")
	u.check(rig.Files{"long": strings.Repeat("line\n", 1000)}.Write(u.dir))
	s := u.serve("--scope=local")
	for _, query := range []string{"workspace=/tmp/100%", "workspace=/tmp/a;b", "Workspace=/tmp", "workspace="} {
		u.expect(fetch("POST", s.base+"/mcp?"+query, "Authorization", "Bearer "+s.token), "HTTP 400", "only ?workspace=DIR")
	}
	client := u.overHTTP(s, "")
	read := func() int { return len(must(client.Call(t.Context(), "fs_read", rig.Args{"path": "long"})).Text) }
	if size := read(); size <= 2000 {
		t.Fatalf("the file came to %d characters", size)
	}
	u.configure("lsp: {maxResultChars: 2000}")
	eventually(t, "a shorter result", func() bool { return read() <= 2000 })
}

func TestEachClientOverHTTPHasASessionAndSIGTERMLetsItsCallEnd(t *testing.T) {
	u := newUser(t, "")
	u.need("bwrap", "gopls")
	elsewhere := t.TempDir()
	s := u.serve("--scope=local")
	here, there := u.overHTTP(s, ""), u.overHTTP(s, "?workspace="+elsewhere)
	u.diagnose(here, "a.go", "missing")
	u.diagnose(there, "a.go", "FS_NOT_FOUND")
	u.check(there.Close())
	eventually(t, "its session to close", func() bool { return u.only("serve").Sessions == 2 }) // and the page's own

	u.check(syscall.Mkfifo(filepath.Join(u.dir, "gate"), 0o600))
	u.check(syscall.Mkfifo(filepath.Join(u.dir, "other"), 0o600))
	answers := make(chan string, 2)
	var gates []*os.File
	for gate, client := range map[string]*rig.Client{"gate": here, "other": u.connect("--shared", "--scope=local")} {
		go func() {
			reply, err := client.Call(t.Context(), "shell_run", rig.Args{"command": "cat " + gate + "; echo finished"})
			answers <- fmt.Sprint(reply.Text, err)
		}()
		gates = append(gates, must(os.OpenFile(filepath.Join(u.dir, gate), os.O_WRONLY, 0)))
	}
	u.check(s.Process.Signal(syscall.SIGTERM))
	eventually(t, "it to say that it is stopping", func() bool { return strings.HasPrefix(fetch("GET", s.base+"/readyz"), "HTTP 503") })
	for _, gate := range gates {
		u.check(gate.Close())
	}
	u.expect(<-answers, "finished")
	u.expect(<-answers, "finished")
	u.check(s.Wait())
}
