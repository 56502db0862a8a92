package ide

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

const loopback = "127.0.0.1"

// machine is the host that we run on, and its ways to the IDEs.
type machine struct {
	system
	// distroName is system.distro as WSL spells it.
	distroName string
	home       string
	// configDir, namedPort and hostOverride are what an IDE's terminal, or the user, has set for Claude Code.
	configDir, hostOverride string
	namedPort               int

	// proc is where /proc is.
	proc string
	// share returns the folder at which Windows shows a distro's root.
	share func(distro string) string

	// In a distro, these are learnt once.
	drives      func() paths.WSL
	findProfile sync.Once
	profile     string
	profileDone chan struct{}
}

func thisMachine() *machine {
	m := &machine{
		system:    system{windows: runtime.GOOS == "windows"},
		configDir: os.Getenv("CLAUDE_CONFIG_DIR"), hostOverride: os.Getenv("CLAUDE_CODE_IDE_HOST_OVERRIDE"),
		proc: procfs.DefaultMountPoint, share: func(distro string) string { return paths.JoinWSL(distro, "/") },
		profileDone: make(chan struct{}),
	}
	m.home, _ = os.UserHomeDir()                                     // without one, there is no default folder
	m.namedPort, _ = strconv.Atoi(os.Getenv("CLAUDE_CODE_SSE_PORT")) // 0 is no lock's port
	if !m.windows {
		m.distroName = os.Getenv("WSL_DISTRO_NAME")
		m.distro = strings.ToLower(m.distroName)
	}
	m.drives = sync.OnceValue(m.mountedDrives)
	return m
}

func locksIn(home string) string { return filepath.Join(home, ".claude", "ide") }

// ownFolders are the lock folders of this system. lockDir stands in for the one in the home folder.
func (m *machine) ownFolders(lockDir string) (folders []lockFolder) {
	if m.configDir != "" {
		configDir := m.configDir
		if rest, inHome := strings.CutPrefix(configDir, "~/"); inHome {
			configDir = filepath.Join(m.home, rest)
		}
		folders = append(folders, lockFolder{filepath.Join(configDir, "ide"), m.system})
	}
	if lockDir == "" && m.home != "" {
		lockDir = locksIn(m.home)
	}
	if distro, _, shared := paths.SplitWSL(lockDir); shared && m.windows {
		return append(folders, lockFolder{lockDir, system{distro: strings.ToLower(distro)}})
	}
	if lockDir != "" {
		folders = append(folders, lockFolder{lockDir, m.system})
	}
	return folders
}

// distroFolders are the lock folders of a distro, seen from Windows. The share
// has the rights of the distro's default user, so other users' locks stay closed.
func (m *machine) distroFolders(distro string) []lockFolder {
	root, in := m.share(distro), system{distro: strings.ToLower(distro)}
	folders := []lockFolder{{locksIn(filepath.Join(root, "root")), in}}
	users, _ := os.ReadDir(filepath.Join(root, "home")) // a distro may have none
	for _, user := range users {
		folders = append(folders, lockFolder{locksIn(filepath.Join(root, "home", user.Name())), in})
	}
	return folders
}

// dial opens a stream to an IDE's port. Windows reaches a distro's ports on its own loopback.
func (m *machine) dial(ctx context.Context, to identity) (net.Conn, error) {
	if to.windows && m.distro != "" && m.hostOverride == "" {
		return m.dialWindows(ctx, to.port)
	}
	return dialTCP(ctx, cmp.Or(m.hostOverride, loopback), to.port)
}

func dialTCP(ctx context.Context, host string, port int) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
}

// vacant reports whether the kernel shows that an IDE has no client. Only Linux can.
func (m *machine) vacant(ide identity) bool {
	const established = 1
	proc, err := procfs.NewFS(m.proc)
	if err != nil || ide.system != m.system || m.hostOverride != "" {
		return false
	}
	sockets, err := proc.NetTCP() //nolint:staticcheck // netlink is faster, but this is rare and builds on every system
	if err != nil {
		return false
	}
	more, _ := proc.NetTCP6() //nolint:staticcheck // as above; IPv6 may be off
	for _, socket := range append(sockets, more...) {
		if socket.St == established && socket.LocalPort == uint64(ide.port) {
			return false
		}
	}
	return true
}
