# Every target installs what it needs, outside the checkout (see scripts/tool).
DEV := $(shell scripts/tool --dir)
export TOOLKEEPER_DEV_DIR := $(DEV)
export PATH := $(DEV)/bin:$(PATH)

SERVERS := gopls vtsls typescript-language-server typescript biome pyright \
	bash-language-server yaml-language-server vscode-json-language-server vscode-css-language-server vscode-html-language-server

# All that can is compiled as a release is, so that it shares one set of compiled packages.
STATIC := CGO_ENABLED=0 GOGC=300 GOFLAGS='$(strip $(shell go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false)'

.PHONY: build demo test test-wsl lint lint-quick lint-go generate bench chaos fuzz servers dist plugin harness

build:
	$(STATIC) go build -o bin/ ./cmd/toolkeeper

demo:
	$(STATIC) go run ./test/demo

# The longest package comes first, or it would end alone on one processor.
test: servers harness
	$(STATIC) scripts/tool gotestsum wine prometheus shells
	scripts/test ./test ./...

SEED ?= 1
DURATION ?= 1m
chaos: servers harness
	go run ./chaos/run -seed $(SEED) -duration $(DURATION) $(ARGS)

FUZZTIME ?= 10s
fuzz:
	scripts/fuzz $(FUZZTIME) $(ARGS)

# For a Windows user, on a real distro: make test-wsl DISTRO=Ubuntu
test-wsl:
	go run ./test/wsl $(DISTRO)

bench: servers harness
	go run ./test/bench $(ARGS)

# The tests' servers go in by the product's own installer, into a cache of their own.
servers: build
	scripts/tool node ruff clangd rust shell lua java sandbox
	$(STATIC) TOOLKEEPER_CACHE_DIR="$(DEV)" bin/toolkeeper install $(SERVERS)

# The archives, the harness plugin and their checksums, for all six platforms unless PLATFORMS lists GOOS/GOARCH pairs.
dist: plugin/node_modules
	rm -rf dist
	scripts/tool node
	$(STATIC) go run ./release $(PLATFORMS)

# The harness plugin alone, for this platform unless PLATFORMS lists others.
plugin: plugin/node_modules
	scripts/tool node
	$(STATIC) go run ./release -only plugin $(PLATFORMS)

plugin/node_modules: plugin/package-lock.json
	scripts/tool node
	cd plugin && npm ci --silent --no-audit --no-fund --ignore-scripts
	touch $@

# What the plugin's tests and benchmark run it in.
harness: plugin/node_modules
	scripts/tool node pnpm harness chromium apps

generate: plugin/node_modules
	scripts/tool buf
	buf generate --template proto/buf.gen.yaml
	buf generate --template proto/buf.gen.plugin.yaml
	node plugin/browser.ts

lint: lint-quick lint-go

# This also fetches all that lint-go needs.
lint-quick: plugin/node_modules
	scripts/tool buf golangci-lint
	buf lint proto
	buf format --diff --exit-code proto
	$(STATIC) scripts/check-generated
	go mod tidy -diff
	cd plugin && node_modules/.bin/tsc --noEmit && node_modules/.bin/biome ci --error-on-warnings

# golangci-lint caches findings with their paths, so each checkout keeps its own cache.
lint-go:
	scripts/tool golangci-lint
	$(STATIC) GOLANGCI_LINT_CACHE='$(CURDIR)/.lint-cache' golangci-lint run
	$(STATIC) GOOS=darwin GOARCH=arm64 go vet -gcflags='all=-dwarf=false -l' ./...
	$(STATIC) GOOS=windows go vet ./...
