package profile

import (
	"strings"
	"testing"
)

func TestForCommand(t *testing.T) {
	for line, want := range map[string]*Profile{
		"gopls serve":                           gopls,
		"/opt/llvm/bin/clangd-19":               clangd,
		"vtsls.CMD --stdio":                     vtsls,
		"npx -y @vtsls/language-server@0.3.0":   vtsls,
		"node /x/node_modules/.bin/vtsls.js":    vtsls,
		"pnpm exec biome lsp-proxy":             biome,
		"rustup run stable rust-analyzer":       rustAnalyzer,
		"go run golang.org/x/tools/gopls@v0.23": gopls,
		"tsgo --lsp":                            typescript7,
		"my-server --like gopls":                nil,
		"ruff-lsp":                              nil,
	} {
		words := strings.Fields(line)
		if got := ForCommand(words[0], words[1:]); got != want {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}
