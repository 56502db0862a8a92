package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestARowKeepsTheOrderOfItsServers(t *testing.T) {
	home := isolate(t)
	c := Default()
	err := c.ReadRow("lsp", []byte(`{"servers":{"z":{"command":"z"},"a":{"command":"~/é 日本"}},"trustedWorkspaces":["~"],"errorsAfterEdit":false}`))
	if err != nil {
		t.Fatal(err)
	}
	if s := c.LSP.Servers; s[0].ID != "z" || s[1].Command != filepath.Join(home, "é 日本") || c.LSP.ErrorsAfterEdit || c.TrustedWorkspaces[0] != home {
		t.Errorf("got %+v", c)
	}
}

func TestARowsMistakesAreNamedByKeyAlone(t *testing.T) {
	for row, want := range map[string]string{
		`{"timeout_ms":1}`:                      "cordis.patch.yml: lsp.timeout_ms: unknown key; did you mean timeoutMs?",
		`{"servers":{"x":{"command":"bin/x"}}}`: `cordis.patch.yml: lsp.servers.x.command: "bin/x" is relative`,
		`[1]`:                                   "cordis.patch.yml: lsp: expected a mapping",
		strings.Repeat(" ", maxFileBytes+1):     "cordis.patch.yml: lsp: larger than 1 MiB",
	} {
		if err := Default().ReadRow("lsp", []byte(row)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
