// Package toolkeeper runs a coding agent's tools inside a Go program.
//
// A [Keeper] owns a supervision tree of language servers. It starts them when
// they are first needed, restarts them when they fail, and stops them on Close.
// A [Session] is one agent's view of it: a workspace and what may be written there.
//
// The package has no global state, handles no signal and never writes to
// stdout, so several Keepers can live in one process. All methods are safe for
// concurrent use. A failed call returns a [*messages.Error], whose code
// [messages.CodeOf] reads.
package toolkeeper

import (
	"context"
	"encoding/json"

	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Options configures a Keeper. The zero value works.
type Options struct {
	// ConfigFile is a YAML or JSON file. If empty, it is $TOOLKEEPER_CONFIG,
	// else toolkeeper/config.yaml in the user's config folder if that exists.
	ConfigFile string

	// Logger gets the logs. The zero value discards them.
	Logger zerolog.Logger

	// OnEvent, if set, is told what happens in the tree. It must not block.
	OnEvent func(*messages.Event)

	// CacheDir holds installed servers and the journal of edits. If empty, it
	// is $TOOLKEEPER_CACHE_DIR, else toolkeeper in the user's cache folder.
	CacheDir string
}

// Keeper is a running supervision tree.
type Keeper struct {
	tree    *tree.Tree
	catalog *tools.Catalog
	logger  zerolog.Logger
}

// New reads the configuration and returns a Keeper, which the caller must
// Close. It starts no language server.
func New(options Options) (*Keeper, error) {
	c, err := config.Load(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	t, err := tree.New(tree.Options{Config: c, Logger: options.Logger, OnEvent: options.OnEvent, CacheDir: options.CacheDir})
	if err != nil {
		return nil, err
	}
	return &Keeper{tree: t, catalog: tools.New(c), logger: options.Logger}, nil
}

// Tool describes a tool to a model.
type Tool struct {
	Name        string
	Title       string
	Description string
	// InputSchema is the JSON Schema of the arguments.
	InputSchema json.RawMessage
	// ReadOnly tools change nothing.
	ReadOnly bool
	// Destructive tools may overwrite or delete.
	Destructive bool
	// Idempotent tools have no further effect when a call is repeated.
	Idempotent bool
}

// Tools lists what [Session.Call] accepts.
func (k *Keeper) Tools() []Tool {
	var all []Tool
	for _, info := range k.catalog.Tools(nil) {
		all = append(all, Tool(info))
	}
	return all
}

// Status reports on every supervised child.
func (k *Keeper) Status(ctx context.Context) ([]*messages.ChildStatus, error) {
	return k.tree.Status(ctx)
}

// Close ends every session and stops every child. Ctx bounds the wait.
func (k *Keeper) Close(ctx context.Context) error { return k.tree.Close(ctx) }
