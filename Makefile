# Every target installs what it needs, outside the checkout (see scripts/tool).
DEV := $(shell scripts/tool --dir)
export TOOLKEEPER_DEV_DIR := $(DEV)
export PATH := $(DEV)/bin:$(PATH)

SERVERS := gopls vtsls typescript-language-server typescript biome pyright

.PHONY: build demo test lint generate bench servers cross

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/toolkeeper

demo: build
	go run ./test/demo bin/toolkeeper

test: servers
	go test -race -timeout 30m ./...

bench: servers
	go run ./test/bench $(ARGS)

# The tests' servers go in by the product's own installer, into a cache of their own.
servers: build
	scripts/tool node ruff clangd rust
	TOOLKEEPER_CACHE_DIR="$(DEV)" bin/toolkeeper install $(SERVERS)

generate:
	scripts/tool buf
	buf generate --template proto/buf.gen.yaml

lint: cross
	scripts/tool buf golangci-lint
	buf lint proto
	buf format --diff --exit-code proto
	scripts/check-generated
	go mod tidy -diff
	golangci-lint run

cross:
	for os in windows darwin; do CGO_ENABLED=0 GOOS=$$os go vet ./... || exit; done
