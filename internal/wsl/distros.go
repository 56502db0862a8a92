package wsl

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// listTimeout ends the wait for a WSL service that hangs.
const listTimeout = 30 * time.Second

// Distro is an installed distribution.
type Distro struct {
	Name             string
	Default, Running bool
	// Version is 1 or 2, or 0 if wsl.exe does not say.
	Version int
}

// Utility reports whether it belongs to a container engine, and is no place to work.
func (d Distro) Utility() bool {
	return slices.Contains([]string{"docker-desktop", "docker-desktop-data", "rancher-desktop", "rancher-desktop-data"}, strings.ToLower(d.Name))
}

// Distros lists what is installed, which may be nothing. It starts no distro.
func (e Exe) Distros(ctx context.Context) ([]Distro, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// The table's states may be translated, so names and states come from the plain
	// lists. The two that are asked aside fail when they would be empty.
	var table, running string
	var aside sync.WaitGroup
	aside.Go(func() { table, _ = e.ask(ctx, "-l", "-v") })
	aside.Go(func() { running, _ = e.ask(ctx, "-l", "-q", "--running") })
	installed, err := e.ask(ctx, "-l", "-q")
	aside.Wait()
	if err != nil && !strings.Contains(installed, noDistros) {
		return nil, err
	}
	return parseDistros(installed, running, table), nil
}

func parseDistros(installed, running, table string) []Distro {
	var all []Distro
	for _, name := range names(installed) {
		all = append(all, Distro{Name: name, Running: slices.Contains(names(running), name)})
	}
	for line := range strings.Lines(table) {
		line, starred := strings.CutPrefix(strings.TrimSpace(line), "*")
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		version, err := strconv.Atoi(words[len(words)-1])
		if i := slices.IndexFunc(all, func(d Distro) bool { return d.Name == words[0] }); i >= 0 && err == nil {
			all[i].Default, all[i].Version = starred, version
		}
	}
	return all
}

func names(list string) []string {
	return slices.DeleteFunc(strings.Split(list, "\n"), func(line string) bool { return !paths.IsDistroName(line) })
}

// Choose returns the distro with a name, in any case, or with config.DefaultDistro the default.
func Choose(all []Distro, name string) (Distro, error) {
	var installed []string
	for _, d := range all {
		if strings.EqualFold(d.Name, name) || name == config.DefaultDistro && d.Default {
			return d, nil
		}
		installed = append(installed, d.Name)
	}
	switch {
	case len(all) == 0:
		return Distro{}, messages.ScopeUnreachable.Errorf("%s", meanings[noDistros])
	case name == config.DefaultDistro:
		return Distro{}, messages.ScopeUnreachable.Errorf("WSL has no default distro; choose one with wsl.exe --set-default %s", installed[0])
	}
	return Distro{}, messages.ScopeUnreachable.Errorf("there is no distro named %.80q; those installed are %s", name, strings.Join(installed, ", "))
}

// Usable fails for a distro in which nothing can be confined.
func (d Distro) Usable() error {
	if d.Version == 1 {
		return messages.ScopeUnreachable.Errorf("%s runs on WSL 1, which has no Linux kernel to confine it; convert it with wsl.exe --set-version %[1]s 2", d.Name)
	}
	return nil
}
