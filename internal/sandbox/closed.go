package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/toolkeeper-dev/toolkeeper/internal/socket"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
)

// secrets returns the paths that each grant would show.
func (p Policy) secrets() map[string][]string {
	home := ExpandHome("~")
	own := []string{p.CacheDir, p.File}
	if folder, err := os.UserConfigDir(); err == nil {
		own = append(own, filepath.Join(folder, "toolkeeper"))
	}
	locks := []string{filepath.Join(home, ".claude", "ide"), p.IDE.LockDir}
	if folder := os.Getenv("CLAUDE_CONFIG_DIR"); folder != "" {
		locks = append(locks, filepath.Join(folder, "ide"))
	}
	mounts, _ := wsl.OwnMounts() // without them, there are no drives to see
	for _, drive := range mounts.Points() {
		windowsLocks, _ := filepath.Glob(filepath.Join(drive, "Users", "*", ".claude", "ide"))
		locks = append(locks, windowsLocks...)
	}
	// WSLg has the display's sockets, and a second view of every file in the distro.
	credentials := append(p.credentials(home), filepath.Join(mounts.Root, "wslg"))
	return map[string][]string{"credentials": credentials, "ide-locks": locks, "toolkeeper": own}
}

// sockets returns the paths that each grant would connect. Most lie in /run,
// which is replaced whole, so that a socket made anew does not show through.
func (p Policy) sockets() map[string][]string {
	mounts, _ := wsl.OwnMounts() // it then has the usual root
	shared := filepath.Join(mounts.Root, "wsl")
	return map[string][]string{
		"session-bus": below(runtimeFolder(), "bus", "systemd"),
		"system-bus":  {"/run/dbus", "/run/systemd"},
		"containers": slices.Concat(
			below("/run", "docker.sock", "podman", "containerd", "crio", "k3s"), below(runtimeFolder(), "docker.sock", "podman"),
			below(ExpandHome("~"), ".docker/run", ".docker/desktop", ".colima", ".lima"),
			[]string{"/var/snap/lxd/common/lxd/unix.socket", "/var/lib/lxd/unix.socket", "/var/lib/incus/unix.socket"},
			below(shared, "docker-desktop", "docker-desktop-bind-mounts", "podman-sockets", "rancher-desktop")),
		"toolkeeper":  {socket.Folder(p.CacheDir)},
		"interop":     {"/run/WSL"},
		"credentials": {os.Getenv("SSH_AUTH_SOCK")},
	}
}

func runtimeFolder() string {
	return cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Getuid()))
}

// harmlessInRun are what name lookups and installed programs need.
var harmlessInRun = below("/run", "systemd/resolve", "resolvconf", "nscd", "current-system", "booted-system", "opengl-driver", "media")

// maskedDrives returns the mount points of Windows, if they are to be hidden.
func (p Policy) maskedDrives() ([]string, error) {
	if visibility := p.Scope.WSL.InteropVisibility; visibility == "visible" || visibility == "" && !p.Scope.WSL.MaskWindowsDrive {
		return nil, nil
	}
	mounts, err := wsl.OwnMounts()
	return mounts.Points(), err
}

func below(folder string, names ...string) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = filepath.Join(folder, name)
	}
	return all
}
