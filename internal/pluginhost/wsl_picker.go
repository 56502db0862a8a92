package pluginhost

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/tree"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// distroCache has the distros in which one can work, for distroCacheMs.
type distroCache struct {
	mu      sync.Mutex
	under   *setup
	listed  time.Time
	distros []wsl.Distro
}

func (c *distroCache) list(ctx context.Context, t *tree.Tree, under *setup) ([]wsl.Distro, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.under != under || time.Since(c.listed) >= time.Duration(under.scopes.DistroCacheMs)*time.Millisecond {
		installed, err := t.Distros(ctx)
		if err != nil {
			return nil, err
		}
		c.under, c.listed, c.distros = under, time.Now(), slices.DeleteFunc(installed, wsl.Distro.Utility)
	}
	return c.distros, nil
}

func (f *scopeFeature) folders(ctx context.Context, under *setup, m *messages.FolderRequest) (listing *messages.FolderListing, err error) {
	if err := under.unusable(config.PickerRow); err != nil {
		return nil, err
	}
	if name := m.GetCreate(); name != "" && (strings.Trim(name, ". ") == "" || strings.ContainsAny(name, `\/`)) {
		return nil, messages.InvalidArgument.Errorf("%.80q cannot be a folder's name; give one with no slash", name)
	}
	// Explorer puts quotes around a path that it copies.
	given := strings.Trim(strings.TrimSpace(m.GetPath()), `"`)
	distro, linux, inShare := paths.SplitWSL(given)
	switch {
	case given == "" && !m.GetHome():
		return f.locations(ctx, under, wordsIn(m.GetLocale()))
	case given == "" || inShare:
		listing, err = f.distroFolders(ctx, under, distro, linux, m)
	case under.scopes.IncludeHostHome:
		listing, err = hostFolders(given, m.GetCreate())
	default:
		err = messages.FSOutsideDistro.Errorf("%.200s is in no distro, and includeHostHome is off", given)
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range listing.GetEntries() {
		entry.Hidden = strings.HasPrefix(entry.GetName(), ".")
	}
	slices.SortFunc(listing.Entries, func(a, b *messages.Folder) int {
		return strings.Compare(strings.ToLower(a.GetName()), strings.ToLower(b.GetName()))
	})
	if most := under.scopes.MaxEntries; len(listing.GetEntries()) > most {
		listing.Entries, listing.Truncated = listing.GetEntries()[:most], true
	}
	return listing, nil
}

// locations starts no distro.
func (f *scopeFeature) locations(ctx context.Context, under *setup, labels map[string]string) (*messages.FolderListing, error) {
	installed, err := f.distros.list(ctx, f.host.tree, under)
	if err != nil {
		return nil, err
	}
	listing := &messages.FolderListing{}
	preferred := preferredOf(installed, under)
	for _, d := range installed {
		entry := &messages.Folder{Name: d.Name, Path: paths.JoinWSL(d.Name, "/"), Distro: true}
		switch {
		case d.Usable() != nil:
			entry.Note = "WSL 1"
		case !d.Running:
			entry.Note = labels["startsIt"]
		case d.Default:
			entry.Note = labels["default"]
		}
		if d.Name == preferred {
			listing.Entries = slices.Insert(listing.Entries, 0, entry)
		} else {
			listing.Entries = append(listing.Entries, entry)
		}
	}
	if !under.scopes.IncludeHostHome {
		return listing, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		listing.Entries = append(listing.Entries, &messages.Folder{Name: labels["hostHome"], Path: home, Note: home})
	}
	for letter := 'A'; letter <= 'Z' && runtime.GOOS == "windows"; letter++ {
		drive := string(letter) + `:\`
		if _, err := os.Stat(drive); err == nil {
			listing.Entries = append(listing.Entries, &messages.Folder{Name: drive, Path: drive})
		}
	}
	return listing, nil
}

func preferredOf(installed []wsl.Distro, under *setup) string {
	for _, name := range []string{under.scopes.PreferredDistro, under.config.Scope.WSL.Distro, config.DefaultDistro} {
		if d, err := wsl.Choose(installed, name); name != "" && err == nil {
			return d.Name
		}
	}
	return ""
}

// distroFolders looks with the user's own rights: it is the user who browses, and
// who must be able to before a sandbox is installed.
func (f *scopeFeature) distroFolders(ctx context.Context, under *setup, name, dir string, m *messages.FolderRequest) (*messages.FolderListing, error) {
	installed, err := f.distros.list(ctx, f.host.tree, under)
	if err != nil {
		return nil, err
	}
	distro, err := wsl.Choose(installed, cmp.Or(name, preferredOf(installed, under), config.DefaultDistro))
	if err != nil {
		return nil, err
	}
	var found *messages.FsListResult
	top := place{folder: paths.JoinWSL(distro.Name, "/"), scope: wsl.Scope(distro.Name)}
	err = f.host.sessions.useOwn(ctx, under, top, "danger-full-access", func(ctx context.Context, s *liveSession) error {
		info, err := s.info(ctx)
		if m.GetHome() {
			dir = info.GetHome()
		}
		if dir = path.Join(dir, m.GetCreate()); err == nil && m.GetCreate() != "" {
			_, err = s.Call(ctx, "fs_make_folder", &messages.FsMakeFolderRequest{Path: dir})
		}
		if err == nil {
			found, err = ask[*messages.FsListResult](ctx, s, "fs_list", &messages.FsListRequest{Path: dir})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	folder := func(name, linux string) *messages.Folder {
		return &messages.Folder{Name: name, Path: paths.JoinWSL(distro.Name, linux)}
	}
	listing := &messages.FolderListing{Path: paths.JoinWSL(distro.Name, dir), Truncated: found.GetOmitted() > 0, Crumbs: []*messages.Folder{folder(distro.Name, "/")}}
	for above := dir; above != path.Dir(above); above = path.Dir(above) {
		listing.Crumbs = slices.Insert(listing.Crumbs, 1, folder(path.Base(above), above))
	}
	for _, entry := range found.GetEntries() {
		if entry.GetType() == "folder" {
			listing.Entries = append(listing.Entries, folder(entry.GetPath(), path.Join(dir, entry.GetPath())))
		}
	}
	return listing, nil
}

func hostFolders(dir, create string) (*messages.FolderListing, error) {
	if !filepath.IsAbs(dir) {
		return nil, messages.InvalidArgument.Errorf(`%.200q is not a whole path; give one such as C:\src or \\wsl.localhost\Ubuntu\home`, dir)
	}
	if dir = filepath.Join(dir, create); create != "" {
		if err := os.Mkdir(dir, 0o777); err != nil {
			return nil, messages.FSIOError.Errorf("cannot make the folder: %v", err)
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, messages.FSIOError.Errorf("cannot list the folder: %v", err)
	}
	listing := &messages.FolderListing{Path: dir}
	for above := range paths.Upward(dir) {
		_, name := filepath.Split(above)
		listing.Crumbs = slices.Insert(listing.Crumbs, 0, &messages.Folder{Name: cmp.Or(name, above), Path: above})
	}
	for _, entry := range entries {
		child, isFolder := filepath.Join(dir, entry.Name()), entry.IsDir()
		if !isFolder && !entry.Type().IsRegular() { // a link or a junction
			info, err := os.Stat(child)
			isFolder = err == nil && info.IsDir()
		}
		if isFolder {
			listing.Entries = append(listing.Entries, &messages.Folder{Name: entry.Name(), Path: child})
		}
	}
	return listing, nil
}
