package lsproute

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

const maxMarkerBytes = 1 << 20

// root returns the folder of a file's project. With no marker, that is its
// checkout or the workspace, whichever is nearer.
func (r *Router) root(ctx context.Context, s *Server, path string) string {
	folders := r.folders(ctx, path)
	for _, marker := range s.roots {
		if dir := r.outermost(ctx, folders, marker.Names); marker.Outermost && dir != "" {
			return dir
		}
		if dir := r.nearest(ctx, path, marker.Names, marker.Containing); dir != "" {
			return dir
		}
	}
	for _, dir := range folders {
		if dir == r.caller.GetWorkspace() && !r.isHomeOrAbove(dir) || r.isCheckout(ctx, dir) {
			return dir
		}
	}
	return filepath.Dir(path)
}

// folders returns those in which a file's project may be rooted, nearest first.
// They end at the top of its checkout, so that a worktree inside another is a
// project of its own. They go above the workspace, which may be one package of
// a project, but not as far as a folder that everything is in.
func (r *Router) folders(ctx context.Context, path string) []string {
	var folders []string
	for dir := range paths.Upward(filepath.Dir(path)) {
		shared := r.isHomeOrAbove(dir) || dir == filepath.Clean(os.TempDir())
		if shared && dir != r.caller.GetWorkspace() && len(folders) > 0 {
			break
		}
		folders = append(folders, dir)
		if shared || r.isCheckout(ctx, dir) {
			break
		}
	}
	return folders
}

func (r *Router) nearest(ctx context.Context, path string, names []string, containing string) string {
	for _, dir := range r.folders(ctx, path) {
		if r.holds(ctx, dir, names, containing) {
			return dir
		}
	}
	return ""
}

// outermost looks above the workspace only inside a checkout: elsewhere a marker
// up there may be a stray, and nothing says that it belongs with the file.
func (r *Router) outermost(ctx context.Context, folders, names []string) string {
	inCheckout := r.isCheckout(ctx, folders[len(folders)-1])
	for _, dir := range slices.Backward(folders) {
		belongs := inCheckout || paths.Within(r.caller.GetWorkspace(), dir) && !r.isHomeOrAbove(dir)
		if belongs && r.holds(ctx, dir, names, "") {
			return dir
		}
	}
	return ""
}

func (r *Router) holds(ctx context.Context, dir string, names []string, containing string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		path := filepath.Join(dir, name)
		exists, known := r.exists[path]
		if !known {
			exists = env.Exists(ctx, r.env, path)
			r.exists[path] = exists
		}
		if !exists || containing == "" {
			return exists
		}
		content, _ := r.env.ReadFile(ctx, path, maxMarkerBytes) // what cannot be read holds nothing
		return bytes.Contains(content, []byte(containing))
	})
}

func (r *Router) isCheckout(ctx context.Context, dir string) bool {
	return r.holds(ctx, dir, []string{".git"}, "")
}

func (r *Router) isHomeOrAbove(dir string) bool { return IsHomeOrAbove(r.home, dir) }

// IsHomeOrAbove reports whether dir is too wide to be a project.
func IsHomeOrAbove(home, dir string) bool {
	return filepath.Dir(dir) == dir || home != "" && paths.Within(dir, home)
}
