package control

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/shared"
	"github.com/toolkeeper-dev/toolkeeper/internal/socket"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// surveyTimeout allows for a tree that has to ask another machine.
const surveyTimeout = 5 * time.Second

// Tree is one that runs. If it did not answer, only its Problem is known.
type Tree struct {
	*messages.SiteStatus
	path string
}

// Survey asks every tree of this user's, and returns them oldest first.
func Survey(ctx context.Context, cacheDir string) []Tree {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	paths := socket.List(cacheDir)
	trees := make([]Tree, len(paths))
	var asking sync.WaitGroup
	for i, path := range paths {
		asking.Go(func() {
			status, err := messages.Expect[*messages.SiteStatus](shared.Ask(ctx, path, &messages.SiteStatusRequest{}))
			switch {
			case err == nil:
				trees[i] = Tree{status, path}
			case !socket.Dead(err):
				trees[i] = Tree{&messages.SiteStatus{Role: "unknown", Problem: fmt.Sprintf("%s does not answer: %v", path, err)}, path}
			case !strings.HasPrefix(filepath.Base(path), shared.Prefix): // that name may be a successor's by now
				forget(ctx, path)
			}
		})
	}
	asking.Wait()
	trees = slices.DeleteFunc(trees, func(t Tree) bool { return t.SiteStatus == nil })
	slices.SortFunc(trees, func(a, b Tree) int { return a.GetStarted().AsTime().Compare(b.GetStarted().AsTime()) })
	return trees
}

// forget removes the file of a tree that was killed, and not of one that only speaks another wire.
func forget(ctx context.Context, path string) {
	if conn, err := socket.Dial(ctx, path); err == nil {
		conn.Close()
	} else if socket.Dead(err) {
		_ = os.Remove(path) // another survey may have
	}
}

// Restart returns once the child's old generation is gone.
func (t Tree) Restart(ctx context.Context, child *messages.ChildStatus) error {
	_, err := shared.Ask(ctx, t.path, &messages.SiteStatusRequest{Restart: &messages.ChildStatus{Kind: child.GetKind(), Key: child.GetKey()}})
	return err
}
