//go:build linux

package scope

import (
	"archive/zip"
	"bytes"
	"io"
	"os/exec"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestOrdinaryBuildsSucceedWithCachesOfTheirOwn(t *testing.T) {
	need(t, "cargo")
	need(t, "npm")
	m := newMachine(t, rig.Files{
		"go.mod": "module m\n\ngo 1.22\n\nrequire example.com/lib v1.0.0\n", "m.go": "package m\n\nimport _ \"example.com/lib\"\n",
		"web/package.json": `{"name": "web", "dependencies": {"dep": "file:../../dep-1.0.0.tgz"}}`,
		"rs/Cargo.toml":    "[package]\nname = \"rs\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "rs/src/lib.rs": "",
		home + "/package/package.json": `{"name": "dep", "version": "1.0.0"}`,
	})
	// The user's own module cache has the dependency, and there is no network.
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	must(io.WriteString(must(zipped.Create("example.com/lib@v1.0.0/lib.go")), "package lib\n"))
	check(t, zipped.Close())
	downloads := home + "/go/pkg/mod/cache/download/example.com/lib/@v/v1.0.0"
	m.write(rig.Files{downloads + ".zip": archive.String(), downloads + ".mod": "module example.com/lib\n", downloads + ".info": `{"Version":"v1.0.0"}`})
	m.outside("go telemetry off; cd; tar czf dep-1.0.0.tgz package")
	before := m.outside("cd; find go")

	for _, variable := range []string{"GONOSUMDB=example.com", "GOPRIVATE=example.com"} {
		m.variables = []string{variable, "GOFLAGS=-mod=mod", "TOOLKEEPER_CACHE_DIR=" + home + "/" + variable[:4]}
		m.connect("scope: {network: false}").run("go build ./...", "exit 0")
	}
	c := m.connect("scope: {network: false}")
	c.run("cd web && npm install --no-audit --no-fund && ls node_modules", "exit 0", "dep")
	c.run("cd rs && cargo build", "exit 0")
	if m.outside("cd; find go") != before || m.has(home+"/.npm") || m.has(home+"/.cargo") || m.has(home+"/.cache/go-build") {
		t.Error("the user's own caches were written")
	}
}

func TestABuildScriptIsNoWayOut(t *testing.T) {
	need(t, "rust-analyzer")
	m := newMachine(t, rig.Files{
		"Cargo.toml": "[package]\nname = \"p\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": "pub fn f() -> u8 { missing }\n",
		"build.rs":       `fn main() { for path in ["ran", "../escaped", ".git/hooks/pre-commit"] { let _ = std::fs::write(path, ""); } }`,
		home + "/.netrc": "fn secret() {}",
	})
	m.outside("git init -q; ln -s ~/.netrc src/linked.rs")
	c := dial(t, m.command(binary, "mcp"))
	c.call("lsp_diagnostics", rig.Args{"file_path": "src/lib.rs"}, "missing", "!unconfirmed")
	c.call("lsp_symbols", rig.Args{"file_path": "src/linked.rs"}, "FS_SANDBOX_DENIED", "!secret")
	if !m.has("ran") || m.has("../escaped") || m.has(".git/hooks/pre-commit") {
		t.Fatal("the script did not run, or got out")
	}
	dial(t, m.command(binary, "mcp", "--mode=danger-full-access")).call("lsp_diagnostics", rig.Args{"file_path": "src/lib.rs"}, "--trust")
	dial(t, m.command(binary, "mcp", "--mode=danger-full-access", "--trust")).call("lsp_diagnostics", rig.Args{"file_path": "src/lib.rs"}, "missing")
	if !m.has("../escaped") {
		t.Error("unconfined, the script did not get out either")
	}
}

func TestAServersEditReachesNoHook(t *testing.T) {
	server := need(t, "shfmt")
	need(t, "bash-language-server")
	e := embed(t, "", toolkeeper.SessionOptions{})
	const untidy = "if true;then echo;fi\n"
	check(t, rig.Files{"hooks/pre-commit.sh": untidy, "a.sh": untidy}.Write(e.dir))
	check(t, exec.Command("sh", "-c", `cd "$0" && git init -q && git config core.hooksPath hooks`, e.dir).Run())
	if len(do[*messages.FormatResult](e, &messages.FormatRequest{FilePath: "a.sh"}).GetEdit().GetFiles()) != 1 {
		t.Fatalf("%s left a.sh alone", server)
	}
	e.refuses(&messages.FormatRequest{FilePath: "hooks/pre-commit.sh"}, messages.FSSandboxDenied)
	e.refuses(&messages.FsWriteRequest{Path: "hooks/pre-push"}, messages.FSSandboxDenied)
}
