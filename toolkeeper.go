// Package toolkeeper runs a coding agent's tools inside a Go program.
//
// A [Keeper] owns a supervision tree of language servers, sandboxed scopes, IDE
// connections and MCP App servers. It starts them when they are first needed,
// restarts them when they fail, and stops them on Close. [Keeper.Supervise] adds
// children of the host's own. A [Session] is one agent's view of it: a workspace
// and what may be written there. Its tools are called by name ([Session.Call]), with
// protobuf requests ([Session.Do]), or over MCP ([Session.Mount], [Session.ServeMCP]).
//
// Servers and sandboxes run under helper processes, which are the host's own
// executable started again. Package initialisation takes those over, so main never
// runs in them, though the initialisers of other packages may.
//
// The package has no global state, handles no signal and never writes to
// stdout, so several Keepers can live in one process. All methods are safe for
// concurrent use. A failed call returns a [*messages.Error], whose code
// [messages.CodeOf] reads.
package toolkeeper

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/control"
	"github.com/toolkeeper-dev/toolkeeper/internal/metrics"
	"github.com/toolkeeper-dev/toolkeeper/internal/shared"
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

	// Registerer, if set, has the tree's metrics until Close. Two Keepers need two, or
	// one wrapped with a label for each by [prometheus.WrapRegistererWith].
	Registerer prometheus.Registerer

	// CacheDir holds installed servers and the journal of edits. If empty, it
	// is $TOOLKEEPER_CACHE_DIR, else toolkeeper in the user's cache folder.
	CacheDir string

	// Role, if set, is the name under which "toolkeeper status" shows the tree. The
	// Keeper then listens on a socket of the user's, and at the configuration's metricsAddress.
	Role string

	// Shared, if set, is the path of a toolkeeper executable. Language servers and
	// scopes are then those of the shared tree, which it starts when there is none.
	Shared string
}

// Keeper is a running supervision tree.
type Keeper struct {
	tree       *tree.Tree
	catalog    atomic.Pointer[tools.Catalog]
	recorder   *metrics.Recorder
	logger     zerolog.Logger
	configFile string
	children   atomic.Int64
	// withdraw takes away what New showed to the outside.
	withdraw func()
}

// New reads the configuration and returns a Keeper, which the caller must
// Close. It starts no child.
func New(options Options) (*Keeper, error) {
	c, err := config.Load(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	k := &Keeper{recorder: metrics.New(), logger: options.Logger, configFile: options.ConfigFile}
	k.catalog.Store(tools.New(c))
	settings := tree.Options{Config: c, Logger: options.Logger, CacheDir: options.CacheDir, OnEvent: func(event *messages.Event) {
		if k.recorder.Observe(event); options.OnEvent != nil {
			options.OnEvent(event)
		}
	}}
	if options.Shared != "" {
		settings.Shared = func(ctx context.Context) (net.Conn, error) {
			address, err := shared.Find(k.tree.CacheDir(), k.configFile, k.tree.Config())
			if err != nil {
				return nil, err
			}
			return address.Connect(ctx, options.Shared)
		}
	}
	if k.tree, err = tree.New(settings); err != nil {
		return nil, err
	}
	if err := k.show(options); err != nil {
		return nil, errors.Join(err, k.tree.Close(context.Background()))
	}
	return k, nil
}

func (k *Keeper) show(options Options) error {
	if options.Registerer != nil {
		k.recorder.Follow(k.tree.Status)
		if err := options.Registerer.Register(k.recorder); err != nil {
			return err
		}
	}
	var post *control.Post
	if options.Role != "" {
		post = control.Open(k.tree, k.recorder, options.Role, k.logger)
	}
	k.withdraw = sync.OnceFunc(func() {
		if post != nil {
			post.Close()
		}
		if options.Registerer != nil {
			options.Registerer.Unregister(k.recorder)
		}
	})
	return nil
}

// Reload reads the configuration file again, and stops the children whose settings
// have changed and no others. If the file has a mistake, nothing changes.
func (k *Keeper) Reload(ctx context.Context) error {
	c, err := config.Load(k.configFile)
	if err == nil {
		err = tree.Check(c)
	}
	if err != nil || reflect.DeepEqual(c, k.tree.Config()) {
		return err
	}
	k.catalog.Store(tools.New(c))
	return k.tree.Reconfigure(ctx, c)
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
	for _, info := range k.catalog.Load().Tools(nil) {
		all = append(all, Tool(info))
	}
	return all
}

// Status reports on every supervised child.
func (k *Keeper) Status(ctx context.Context) ([]*messages.ChildStatus, error) {
	return k.tree.Status(ctx)
}

// Close ends every session and stops every child. Ctx bounds the wait.
func (k *Keeper) Close(ctx context.Context) error {
	k.withdraw()
	return k.tree.Close(ctx)
}

// Restart stops a child that Status listed, forgets its failures and starts it again.
func (k *Keeper) Restart(ctx context.Context, child *messages.ChildStatus) error {
	return k.tree.Restart(ctx, child)
}
