package sandbox

import (
	"cmp"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// caches points package managers at a sandbox's cache, and lends it what the
// user's already hold.
type caches struct {
	*layout
	folder string
	// root keeps our writes inside the folder, whatever links the sandbox has left there.
	root *os.Root
	// offline is set unless the sandbox is known to have a network.
	offline   bool
	variables map[string]string
}

// sharedDownloads are large, and only read once they are installed.
var sharedDownloads = []string{"ms-playwright", "Cypress", "huggingface", "node/corepack"}

// useCache returns the variables that redirect each cache that is not writable already.
func (p Policy) useCache(l *layout, folder string, offline bool) (map[string]string, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, messages.SandboxUnavailable.Errorf("cannot open the sandbox's cache: %v; set TOOLKEEPER_CACHE_DIR to a writable folder", err)
	}
	defer root.Close()
	c := caches{l, folder, root, offline, map[string]string{}}
	home := ExpandHome("~")
	userCache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	if c.redirect("XDG_CACHE_HOME", userCache, "xdg") {
		for _, name := range sharedDownloads {
			if isFolder(filepath.Join(userCache, name)) {
				c.link(filepath.Join(userCache, name), filepath.Join("xdg", name))
			}
		}
	}
	for variable, usual := range map[string]string{
		"GOPLSCACHE": filepath.Join(userCache, "gopls"), "PIP_CACHE_DIR": filepath.Join(userCache, "pip"), "UV_CACHE_DIR": filepath.Join(userCache, "uv"),
		"npm_config_cache": filepath.Join(home, ".npm"), "pnpm_config_store_dir": filepath.Join(home, ".local/share/pnpm/store"),
		"YARN_GLOBAL_FOLDER": filepath.Join(home, ".yarn/berry"), "BUN_INSTALL_CACHE_DIR": filepath.Join(home, ".bun/install/cache"),
	} {
		c.redirect(variable, cmp.Or(os.Getenv(variable), usual), strings.ToLower(variable))
	}
	c.forGo(home, userCache, p.Workspace)
	c.forCargo(home, p.Workspace)
	c.redirectHome("GRADLE_USER_HOME", filepath.Join(home, ".gradle"), "gradle_user_home", "gradle.properties", "init.gradle", "init.gradle.kts", "init.d")
	if npmrc := filepath.Join(home, ".npmrc"); l.mounts[resolved(npmrc)].access == hidden {
		// Beside the cache, so that the sandbox cannot change it.
		if err := os.WriteFile(folder+".npmrc", []byte(withoutTokens(smallFile(npmrc)+"\n")), 0o600); err == nil {
			l.mounts[resolved(npmrc)] = mount{access: readable, source: folder + ".npmrc"}
		}
	}
	return c.variables, nil
}

// Prepare readies the Cache for a program that another's sandbox confines to it, and returns
// the program's variables. The cache is not pruned until release is called.
func (p Policy) Prepare(variables []string) (_ []string, release func(), _ error) {
	cache, err := p.holdCache()
	if err != nil {
		return nil, nil, err
	}
	redirected, err := p.useCache(&layout{}, cache.folder, true)
	if err != nil {
		cache.release()
		return nil, nil, err
	}
	return p.variablesFor(variables, redirected), cache.release, nil
}

func (p Policy) variablesFor(given []string, redirected map[string]string) []string {
	all := p.Inherited(given)
	for name, value := range redirected {
		all = append(all, name+"="+value)
	}
	return all
}

func (c caches) redirect(variable, usual, name string) bool {
	// In a workspace, such as one that is the home folder, a cache works as it is.
	if c.at(resolved(usual)) == writable {
		c.variables[variable] = usual
		return false
	}
	c.variables[variable] = filepath.Join(c.folder, name)
	return true
}

const goDownloads = "go/pkg/mod/cache/download"

func (c caches) forGo(home, userCache, workspace string) {
	settings, _ := os.UserConfigDir()
	saved := smallFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(settings, "go", "env")))
	if tool, err := exec.LookPath("go"); err == nil { // its own defaults come last
		saved += "\n" + smallFile(filepath.Join(resolved(tool), "..", "..", "go.env"))
	}
	setting := func(name, usual string) string {
		_, value, _ := strings.Cut("\n"+saved, "\n"+name+"=")
		value, _, _ = strings.Cut(value, "\n")
		return cmp.Or(os.Getenv(name), strings.TrimSpace(value), usual)
	}
	c.redirect("GOCACHE", setting("GOCACHE", filepath.Join(userCache, "go-build")), "go-build")
	goPath, _, _ := strings.Cut(setting("GOPATH", filepath.Join(home, "go")), string(filepath.ListSeparator))
	// Go notes the checksum database's state below GOPATH.
	c.redirect("GOPATH", goPath, "go")
	modules := setting("GOMODCACHE", filepath.Join(goPath, "pkg", "mod"))
	downloads := filepath.Join(resolved(modules), "cache", "download")
	if !c.redirect("GOMODCACHE", modules, "go/pkg/mod") || !isFolder(downloads) {
		return
	}
	c.show(downloads)
	c.dropDangling(goDownloads)
	if proxies := setting("GOPROXY", ""); proxies == "off" || proxies != "" && c.offline {
		// A module cache's downloads are laid out as a proxy. Before a real one, it would pass its newest version off as the latest.
		c.variables["GOPROXY"] = (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(downloads))}).String() + "," + proxies
	} else {
		c.lendRequired(downloads, workspace)
	}
	if direct := setting("GONOPROXY", setting("GOPRIVATE", "")); direct != "" {
		c.lend(downloads, goDownloads, func(name string) bool {
			escaped, _, _ := strings.Cut(name, "/@v/")
			path, err := module.UnescapePath(escaped)
			return err == nil && module.MatchPrefixPatterns(direct, path) && !strings.HasSuffix(name, ".lock") && filepath.Base(name) != "list"
		})
	}
}

// lendRequired lends the module versions that the go.sum files at and just below the workspace name.
func (c caches) lendRequired(downloads, workspace string) {
	nested, _ := fs.Glob(os.DirFS(workspace), "*/go.sum")
	for _, sums := range append(nested, "go.sum", "go.work.sum") {
		for line := range strings.Lines(smallFile(filepath.Join(workspace, sums))) {
			path, rest, _ := strings.Cut(line, " ")
			version, _, _ := strings.Cut(rest, " ")
			version, modOnly := strings.CutSuffix(version, "/go.mod")
			path, pathErr := module.EscapePath(path)
			version, versionErr := module.EscapeVersion(version)
			if pathErr != nil || versionErr != nil {
				continue
			}
			kinds := []string{".zip", ".ziphash"}
			if modOnly {
				kinds = []string{".mod", ".info"}
			}
			for _, kind := range kinds {
				if name := filepath.Join(path, "@v", version+kind); hostfs.Present(filepath.Join(downloads, name)) {
					c.link(filepath.Join(downloads, name), filepath.Join(goDownloads, name))
				}
			}
		}
	}
}

// redirectHome is redirect for a folder that also has the user's settings, which are lent.
// It returns the user's folder, or "" if that is used as it is.
func (c caches) redirectHome(variable, usual, name string, settings ...string) string {
	users := cmp.Or(os.Getenv(variable), usual)
	if !c.redirect(variable, users, name) {
		return ""
	}
	for _, setting := range settings {
		if path := filepath.Join(users, setting); hostfs.Present(path) && c.at(resolved(path)) < hidden {
			c.link(path, filepath.Join(name, setting))
		}
	}
	return users
}

func (c caches) forCargo(home, workspace string) {
	cargo := c.redirectHome("CARGO_HOME", filepath.Join(home, ".cargo"), "cargo-home", "config.toml", "config", "credentials.toml")
	if cargo == "" {
		return
	}
	nested, _ := fs.Glob(os.DirFS(workspace), "*/Cargo.toml")
	if len(nested) > 0 || hostfs.Present(filepath.Join(workspace, "Cargo.toml")) {
		for _, part := range []string{"registry/cache", "registry/index"} {
			c.dropDangling(filepath.Join("cargo-home", part))
			c.lend(filepath.Join(cargo, part), filepath.Join("cargo-home", part), func(name string) bool { return !strings.Contains(name, "/.git/") })
		}
	}
}

// lend links the files of one of the user's caches into the sandbox's. What
// cannot be linked is downloaded again.
func (c caches) lend(from, to string, wanted func(name string) bool) {
	_ = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && wanted(name) {
			c.link(filepath.Join(from, name), filepath.Join(to, name))
		}
		return nil
	})
}

// dropDangling takes back what was lent and has since left the user's cache. A
// new download would be written through the link, and fail.
func (c caches) dropDangling(folder string) {
	_ = fs.WalkDir(c.root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			if _, err := os.Stat(filepath.Join(c.folder, name)); os.IsNotExist(err) {
				_ = c.root.Remove(name)
			}
		}
		return nil
	})
}

func (c caches) link(target, name string) {
	if err := c.root.Symlink(target, name); os.IsNotExist(err) && c.root.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = c.root.Symlink(target, name)
	}
}
