// Package shared finds the tree that many agents use at once, and starts it when
// there is none. There is one for each configuration file and environment, so a
// server is shared only by those who would have started it alike.
package shared

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/socket"
	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	// Prefix starts the names of shared trees' sockets.
	Prefix = "shared-"
	// OnDemandRole is that of a tree which a client started, and which may be replaced.
	OnDemandRole = "shared"
	// Ready is the line that such a tree prints once it listens.
	Ready = "listening"

	lockRetry = 5 * time.Millisecond
)

// Address is one shared tree.
type Address struct {
	cacheDir, configFile string
	variables            []string
	path                 string
}

// Find returns the address for this process's environment. ConfigFile is as in config.Load.
func Find(cacheDir, configFile string, c *config.Config) (*Address, error) {
	a := &Address{cacheDir: cacheDir, variables: relevant(os.Environ(), c.Scope.ForwardEnv)}
	if file, optional := config.Locate(configFile); !optional {
		a.configFile, _ = filepath.Abs(file) // it has been read by that name
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %q %q", messages.WireVersion_WIRE_VERSION_1, a.configFile, a.variables))
	var err error
	a.path, err = socket.Path(cacheDir, fmt.Sprintf("%s%.6x", Prefix, digest))
	return a, err
}

// Connect returns a connection to the tree. If there is none, or it is an older
// build than program and was started on demand, program is started in its place.
func (a *Address) Connect(ctx context.Context, program string) (net.Conn, error) {
	if conn, err := a.dialCurrent(ctx, program); !socket.Dead(err) {
		return conn, err
	}
	unlock, err := a.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if conn, err := a.dialCurrent(ctx, program); !socket.Dead(err) { // another client got there first
		return conn, err
	}
	if err := a.dismiss(ctx); err != nil {
		return nil, err
	}
	if err := a.start(ctx, program); err != nil {
		return nil, err
	}
	return socket.Dial(ctx, a.path)
}

// dialCurrent takes an outdated tree for none. An older client uses a newer tree, so two never fight.
func (a *Address) dialCurrent(ctx context.Context, program string) (net.Conn, error) {
	status, err := messages.Expect[*messages.SiteStatus](Ask(ctx, a.path, &messages.SiteStatusRequest{Brief: true}))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(program); err == nil && status.GetRole() == OnDemandRole && info.ModTime().After(status.GetBuilt().AsTime()) {
		return nil, os.ErrNotExist
	}
	return socket.Dial(ctx, a.path)
}

// dismiss has a tree that was started on demand give up the socket.
func (a *Address) dismiss(ctx context.Context) error {
	if _, err := Ask(ctx, a.path, &messages.SiteStop{}); !socket.Dead(err) {
		return err
	}
	return nil
}

func (a *Address) lock(ctx context.Context) (unlock func(), _ error) {
	lock := flock.New(filepath.Join(filepath.Dir(a.path), "start.lock"))
	_, err := lock.TryLockContext(ctx, lockRetry)
	return func() { _ = lock.Close() }, err
}

func (a *Address) start(ctx context.Context, program string) error {
	command := exec.Command(program, "serve", "--on-demand")
	if a.configFile != "" {
		command.Args = append(command.Args, "--config", a.configFile)
	}
	command.Dir, command.SysProcAttr = a.cacheDir, detached
	command.Env = append(slices.Clone(a.variables), "TOOLKEEPER_CACHE_DIR="+a.cacheDir)
	said, says, err := os.Pipe()
	if err != nil {
		return err
	}
	defer said.Close()
	command.Stdout, command.Stderr = says, says
	err = command.Start()
	if says.Close(); err != nil {
		return messages.ScopeUnreachable.Errorf("cannot start the shared tree: %v", err)
	}
	go func() { _ = command.Wait() }() // in case it ends before we do
	defer context.AfterFunc(ctx, func() { said.Close() })()
	reader := bufio.NewReader(said)
	first, _ := reader.ReadString('\n')
	if strings.TrimSpace(first) == Ready {
		return nil
	}
	rest, _ := io.ReadAll(io.LimitReader(reader, 4096))
	return messages.ScopeUnreachable.Errorf("the shared tree did not start: %s", strings.TrimSpace(first+string(rest)))
}

// Listen claims the address. A tree that starts on demand does so under its client's lock.
func (a *Address) Listen(ctx context.Context, onDemand bool) (net.Listener, error) {
	if !onDemand {
		unlock, err := a.lock(ctx)
		if err != nil {
			return nil, err
		}
		defer unlock()
		if err := a.dismiss(ctx); err != nil {
			return nil, err
		}
	}
	return socket.Listen(a.path)
}

// Ask makes one call to the tree behind a socket. One that hangs up unasked, as it exits, counts as dead.
func Ask(ctx context.Context, path string, request proto.Message) (proto.Message, error) {
	conn, err := socket.Dial(ctx, path)
	if err != nil {
		return nil, err
	}
	tree, ended := wire.New(conn, conn), make(chan error)
	go func() {
		ended <- tree.Serve(ctx, func(context.Context, proto.Message) (proto.Message, error) {
			return nil, messages.InvalidArgument.Errorf("this client takes no calls")
		})
	}()
	reply, err := tree.Do(ctx, request)
	conn.Close()
	if <-ended; errors.Is(err, wire.ErrEnded) || errors.Is(err, wire.ErrUnanswered) {
		err = cmp.Or(ctx.Err(), fmt.Errorf("the tree hung up: %w", os.ErrNotExist))
	}
	return reply, err
}
