package toolkeeper

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/control"
	"github.com/toolkeeper-dev/toolkeeper/internal/mcpserver"
	"github.com/toolkeeper-dev/toolkeeper/internal/shared"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/internal/web"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	// drainTimeout is how long calls may go on once Serve is told to stop.
	drainTimeout = 8 * time.Second
	// tendEvery is how often the configuration file and idleness are looked at.
	tendEvery = 250 * time.Millisecond
)

// ServeOptions configures [Keeper.Serve]. The zero value works.
type ServeOptions struct {
	// HTTP is an address on loopback for the status page, /mcp, /metrics, /healthz
	// and /readyz. If empty, there is no HTTP.
	HTTP string

	// Session is that of each client of /mcp, unless its URL has ?workspace=DIR.
	Session SessionOptions

	// OnDemand is for a tree that a client has started. It stops when it has had no
	// session for lsp.idleTimeoutMs, or when another wants its place.
	OnDemand bool

	// Ready, if set, is called once clients can connect, with the status page's URL or "".
	Ready func(url string)
}

// Serve makes the Keeper the shared tree for its configuration file and
// environment, and follows changes to that file. When ctx ends, it lets the calls
// under way finish, for up to eight seconds, and returns nil.
func (k *Keeper) Serve(ctx context.Context, options ServeOptions) (err error) {
	var site *web.Site
	if options.HTTP != "" {
		if site, err = web.Listen(options.HTTP); err != nil {
			return err
		}
		defer site.Close()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	post, err := k.share(ctx, options.OnDemand, stop)
	if err != nil {
		return err
	}
	defer post.Close()

	// The pages outlast ctx, until the calls have drained.
	pages, closePages := context.WithCancel(context.WithoutCancel(ctx))
	defer closePages()
	var serving errgroup.Group
	page, flush := "", func() {}
	if site != nil {
		clients, finish, err := k.addPages(pages, site, post, options.Session, func() bool { return ctx.Err() == nil })
		if err != nil {
			return err
		}
		page, flush = site.URL("/"), clients.Flush
		serving.Go(func() error {
			defer finish()
			defer closePages()
			defer stop()
			return site.Serve(pages)
		})
	}
	if options.Ready != nil {
		options.Ready(page)
	}
	k.tend(ctx, post, options.OnDemand)

	stop()
	post.StopListening()
	draining, cancel := context.WithTimeout(pages, drainTimeout)
	defer cancel()
	k.tree.Drain(draining)
	flush()
	closePages()
	return serving.Wait()
}

func (k *Keeper) share(ctx context.Context, onDemand bool, stop func()) (*control.Post, error) {
	address, err := shared.Find(k.tree.CacheDir(), k.configFile, k.tree.Config())
	if err != nil {
		return nil, err
	}
	role, sharing := "serve", control.Sharing{}
	if onDemand {
		role, sharing.MakeWay = shared.OnDemandRole, stop
	}
	if sharing.Listener, err = address.Listen(ctx, onDemand); err != nil {
		return nil, err
	}
	k.tree.KeepWarm()
	return control.Share(k.tree, k.recorder, role, k.logger, sharing), nil
}

func (k *Keeper) addPages(ctx context.Context, site *web.Site, post *control.Post, options SessionOptions, ready func() bool) (_ *mcpserver.HTTP, finish func(), _ error) {
	pageOptions := options
	pageOptions.Brief = true
	own, err := k.Session(pageOptions)
	if err != nil {
		return nil, nil, err
	}
	apps := own.appHost(ctx)
	clients := mcpserver.NewHTTP(ctx, func(r *http.Request) (mcpserver.Source, func(), error) {
		asked := options
		if r.URL.RawQuery != "" {
			// To pass over a mistake would have the client work in another project.
			query, err := url.ParseQuery(r.URL.RawQuery)
			if asked.Workspace = query.Get("workspace"); err != nil || len(query) != 1 || asked.Workspace == "" {
				return mcpserver.Source{}, nil, messages.InvalidArgument.Errorf("the URL takes only ?workspace=DIR, with %%, &, + and ; percent-encoded")
			}
		}
		s, err := k.Session(asked)
		if err != nil {
			return mcpserver.Source{}, nil, err
		}
		return s.toolSource(), func() { _ = s.Close(context.Background()) }, nil // it fails only when its context ends
	}, k.logger)
	site.AddProbes(k.recorder.Handler(), ready)
	site.AddMCP(clients)
	site.AddApps(apps)
	site.AddStatus(web.Watched{Status: post.Status, Recorder: k.recorder, Apps: k.tree.Apps().Known, Doctor: own.examine})
	return clients, func() {
		clients.Wait()
		apps.Close()
		_ = own.Close(context.Background()) // as above
	}, nil
}

func (s *Session) examine(ctx context.Context) (string, error) {
	report, err := messages.Expect[*messages.DoctorResult](s.Do(ctx, &messages.DoctorRequest{}))
	if err != nil {
		return "", err
	}
	return tools.DoctorText(report, nil), nil
}

// tend returns when ctx ends, or a tree that was started on demand has gone unused.
func (k *Keeper) tend(ctx context.Context, post *control.Post, onDemand bool) {
	file, _ := config.Locate(k.configFile)
	// The first look reloads, in case the file has changed since New read it.
	applied, seen := fileStamp{size: -1}, stampOf(file)
	info, err := os.Stat(file)
	readOnce := err == nil && !info.Mode().IsRegular() // such as a pipe
	usedAt, sessions := time.Now(), int64(0)
	ticker := time.NewTicker(tendEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// An editor may empty a file before it writes it, and an empty one is valid.
		if now := stampOf(file); now != seen {
			seen = now
		} else if now != applied && !readOnce {
			applied = now
			k.reload(ctx, post)
		}
		if open, ever := k.tree.Sessions(); open > 0 || ever != sessions {
			usedAt, sessions = time.Now(), ever
		}
		if idle := time.Duration(k.tree.Config().LSP.IdleTimeoutMs) * time.Millisecond; onDemand && idle > 0 && time.Since(usedAt) > idle {
			return
		}
	}
}

func (k *Keeper) reload(ctx context.Context, post *control.Post) {
	problem := ""
	if err := k.Reload(ctx); err != nil {
		problem = "the configuration file has a mistake, so the previous one stays in effect:\n" + err.Error()
		k.logger.Warn().Msg(problem)
	}
	post.SetProblem(problem)
	post.FollowConfig()
}

type fileStamp struct{ modified, size int64 }

func stampOf(path string) fileStamp {
	info, err := os.Stat(path)
	if err != nil {
		return fileStamp{}
	}
	return fileStamp{info.ModTime().UnixNano(), info.Size()}
}
