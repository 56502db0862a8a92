// Package control makes a tree visible to its user: on a socket for "status",
// "logs" and "restart", and as metrics where the configuration gives an address.
package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolkeeper-dev/toolkeeper/internal/metrics"
	"github.com/toolkeeper-dev/toolkeeper/internal/site"
	"github.com/toolkeeper-dev/toolkeeper/internal/socket"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/internal/web"
	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Post is one tree's listeners. Its methods are safe for concurrent use.
type Post struct {
	tree     *tree.Tree
	recorder *metrics.Recorder
	logger   zerolog.Logger
	identity *messages.SiteStatus
	problem  atomic.Pointer[string]
	// listener is nil if it could not be had. Sharing is nil unless it takes sessions.
	listener net.Listener
	sharing  *Sharing

	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup

	mu             sync.Mutex
	metricsAddress string
	stopMetrics    func()
}

// Sharing is what a shared tree adds.
type Sharing struct {
	Listener net.Listener
	// MakeWay is called when another tree wants the socket. With none, that is refused.
	MakeWay func()
}

// Open gives a tree a socket of its own. A tree that cannot have one still serves its agent.
func Open(t *tree.Tree, recorder *metrics.Recorder, role string, logger zerolog.Logger) *Post {
	p := newPost(t, recorder, role, logger)
	path, err := socket.Path(t.CacheDir(), fmt.Sprintf("%d-%.6s", os.Getpid(), rand.Text()))
	if err == nil {
		p.listener, err = socket.Listen(path)
	}
	if err != nil {
		logger.Warn().Err(err).Msg("toolkeeper status will not see this tree")
		return p
	}
	p.serving.Go(p.accept)
	return p
}

// Share is Open for a tree that also takes other trees' sessions.
func Share(t *tree.Tree, recorder *metrics.Recorder, role string, logger zerolog.Logger, sharing Sharing) *Post {
	p := newPost(t, recorder, role, logger)
	p.listener, p.sharing = sharing.Listener, &sharing
	p.serving.Go(p.accept)
	return p
}

func newPost(t *tree.Tree, recorder *metrics.Recorder, role string, logger zerolog.Logger) *Post {
	p := &Post{tree: t, recorder: recorder, logger: logger, stopMetrics: func() {}}
	p.life, p.end = context.WithCancel(logger.WithContext(context.Background()))
	p.identity = &messages.SiteStatus{Role: role, Pid: int32(os.Getpid()), Release: version.String(), Started: timestamppb.Now()}
	self, _ := os.Executable() // with none, it is as old as can be
	if info, err := os.Stat(self); err == nil {
		p.identity.Built = timestamppb.New(info.ModTime())
	}
	recorder.Follow(t.Status)
	p.FollowConfig()
	return p
}

// Status describes the tree, as its socket does.
func (p *Post) Status(ctx context.Context, request *messages.SiteStatusRequest) (*messages.SiteStatus, error) {
	status, err := site.Status(ctx, p.tree, request)
	proto.Merge(status, p.identity)
	open, _ := p.tree.Sessions()
	if status.Sessions = uint32(open); p.problem.Load() != nil {
		status.Problem = *p.problem.Load()
	}
	return status, err
}

// SetProblem says why the configuration file is not in effect, or with "" that it is.
func (p *Post) SetProblem(problem string) { p.problem.Store(&problem) }

// acceptRetry waits out a lack of descriptors.
const acceptRetry = 100 * time.Millisecond

func (p *Post) accept() {
	for {
		conn, err := p.listener.Accept()
		if err == nil {
			p.serving.Go(func() { p.serve(conn) })
			continue
		} else if errors.Is(err, net.ErrClosed) {
			return
		}
		select {
		case <-time.After(acceptRetry):
		case <-p.life.Done():
			return
		}
	}
}

// flushTimeout is how long a client that does not read can hold up our end.
const flushTimeout = time.Second

func (p *Post) serve(conn net.Conn) {
	guests := &site.Guests{Tree: p.tree}
	defer guests.Close()
	defer conn.Close()
	defer context.AfterFunc(p.life, func() { _ = conn.SetWriteDeadline(time.Now().Add(flushTimeout)) })()
	// The socket stays open for the last answers. A client that breaks it harms only itself.
	_ = wire.New(io.NopCloser(conn), conn).Serve(p.life, func(ctx context.Context, request proto.Message) (proto.Message, error) {
		switch m := request.(type) {
		case *messages.Done:
			return m, nil
		case *messages.SiteStatusRequest:
			return p.Status(ctx, m)
		}
		if p.sharing == nil {
			return nil, messages.InvalidArgument.Errorf("this tree is not shared")
		}
		if _, stops := request.(*messages.SiteStop); !stops {
			return guests.Handle(ctx, request)
		}
		if p.sharing.MakeWay == nil {
			return nil, messages.InvalidArgument.Errorf("toolkeeper serve is already running for this configuration, as process %d; stop that one first", os.Getpid())
		}
		p.StopListening()
		p.sharing.MakeWay()
		return &messages.Done{}, nil
	})
}

// FollowConfig serves the metrics where the tree's configuration now says.
func (p *Post) FollowConfig() {
	p.mu.Lock()
	defer p.mu.Unlock()
	address := p.tree.Config().MetricsAddress
	if address == p.metricsAddress || p.life.Err() != nil {
		return
	}
	p.stopMetrics()
	if p.metricsAddress = ""; address == "" {
		return
	}
	probes, err := web.Listen(address)
	if err != nil { // as when a second agent has the same configuration
		p.logger.Warn().Err(err).Msg("this tree's metrics are not served")
		return
	}
	ctx, stop := context.WithCancel(p.life)
	p.metricsAddress, p.stopMetrics = address, stop
	probes.AddProbes(p.recorder.Handler(), func() bool { return true })
	p.serving.Go(func() {
		if err := probes.Serve(ctx); err != nil {
			p.logger.Warn().Err(err).Msg("this tree's metrics are no longer served")
		}
	})
}

// StopListening frees the socket. Connections go on.
func (p *Post) StopListening() {
	if p.listener != nil {
		_ = p.listener.Close() // someone may have removed its file
	}
}

// Close ends the connections, and closes their sessions.
func (p *Post) Close() {
	p.StopListening()
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.serving.Wait()
}
