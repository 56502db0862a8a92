package ide

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/proc"
	"github.com/toolkeeper-dev/toolkeeper/internal/runonce"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
)

// This file is how a distro finds and reaches the IDEs on Windows.

const (
	profileTimeout = 10 * time.Second
	// gatewayTimeout is short because the Windows firewall drops what it does not admit.
	gatewayTimeout = 200 * time.Millisecond

	cmdPath        = `C:\Windows\System32\cmd.exe`
	powerShellPath = `C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe`
)

func (m *machine) mountedDrives() paths.WSL {
	mounts, err := wsl.OwnMounts()
	if err != nil || len(mounts.Drives) == 0 {
		return paths.AutomountedWSL(m.distroName, "/mnt")
	}
	return paths.WSL{Distro: m.distroName, Drives: mounts.Drives}
}

// windowsFolder returns the Windows user's lock folder, if that is known before
// ctx ends. It asks Windows who that is: the drive shows other users' locks too.
func (m *machine) windowsFolder(ctx context.Context) []lockFolder {
	if m.distro == "" {
		return nil
	}
	m.findProfile.Do(func() {
		go func() {
			defer close(m.profileDone)
			if profile, err := m.drives().ToLinux(m.userProfile()); err == nil && strings.HasPrefix(profile, "/") {
				m.profile = profile
			}
		}()
	})
	select {
	case <-m.profileDone:
	case <-ctx.Done():
	}
	select {
	case <-m.profileDone:
		if m.profile != "" {
			return []lockFolder{{locksIn(m.profile), system{windows: true}}}
		}
	default:
	}
	return nil
}

func (m *machine) userProfile() string {
	if shared := os.Getenv("USERPROFILE"); shared != "" {
		return shared
	}
	ctx, cancel := context.WithTimeout(context.Background(), profileTimeout)
	defer cancel()
	// With /u it writes UTF-16, in which any name survives.
	spec, err := m.windowsProgram(cmdPath, "/d", "/u", "/c", "set", "USERPROFILE")
	if err != nil {
		return ""
	}
	printed, _ := runonce.Output(ctx, spec) // without interop it prints nothing
	units := make([]uint16, len(printed.Stdout)/2)
	_, _ = binary.Decode(printed.Stdout, binary.LittleEndian, units) // they fit
	for line := range strings.Lines(string(utf16.Decode(units))) {
		if profile, found := strings.CutPrefix(line, "USERPROFILE="); found {
			return strings.TrimSpace(profile)
		}
	}
	return ""
}

// windowsProgram finds a program on PATH, or else at its usual place on Windows.
func (m *machine) windowsProgram(usual string, args ...string) (proc.Spec, error) {
	path, err := exec.LookPath(usual[strings.LastIndex(usual, `\`)+1:])
	if err != nil {
		if path, err = m.drives().ToLinux(usual); err == nil {
			_, err = os.Stat(path)
		}
	}
	return proc.Spec{Path: path, Args: args, Env: os.Environ()}, err
}

// dialWindows asks for the networking mode first. Only under NAT is the gateway
// the Windows host: in other modes it is a router, which must not get the token.
func (m *machine) dialWindows(ctx context.Context, port int) (net.Conn, error) {
	switch networkingMode(ctx) {
	case "mirrored", "wsl1":
		return dialTCP(ctx, loopback, port)
	case "nat":
		if conn, err := m.dialGateway(ctx, port); err == nil {
			return conn, nil
		}
	}
	// Most IDEs listen on Windows's loopback alone.
	return m.dialRelay(ctx, port)
}

// networkingMode is "" under a WSL that does not say.
func networkingMode(ctx context.Context) string {
	path, err := exec.LookPath("wslinfo")
	if err != nil {
		return ""
	}
	printed, _ := runonce.Output(ctx, proc.Spec{Path: path, Args: []string{"--networking-mode"}, Env: os.Environ()})
	return strings.TrimSpace(string(printed.Stdout))
}

func (m *machine) dialGateway(ctx context.Context, port int) (net.Conn, error) {
	files, err := procfs.NewFS(m.proc)
	if err != nil {
		return nil, err
	}
	routes, err := files.NetRoute()
	if err != nil {
		return nil, err
	}
	for _, route := range routes {
		// A default route through another interface, such as a VPN's, does not lead to Windows.
		if route.Iface == "eth0" && route.Mask == 0 && route.Gateway != 0 {
			ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
			defer cancel()
			gateway := netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, route.Gateway)))
			return dialTCP(ctx, gateway.String(), port)
		}
	}
	return nil, errors.New("there is no default route")
}

// relayScript joins its stdio to a port on Windows's loopback, and writes one byte first.
const relayScript = `$ErrorActionPreference='Stop';$c=[Net.Sockets.TcpClient]::new('127.0.0.1',%d);$c.NoDelay=$true;$s=$c.GetStream();` +
	`$o=[Console]::OpenStandardOutput();$o.WriteByte(43);$o.Flush();` +
	`$null=[Threading.Tasks.Task]::WaitAny([Threading.Tasks.Task[]]([Console]::OpenStandardInput().CopyToAsync($s),$s.CopyToAsync($o)))`

func (m *machine) dialRelay(ctx context.Context, port int) (net.Conn, error) {
	spec, err := m.windowsProgram(powerShellPath, "-NoProfile", "-NonInteractive", "-InputFormat", "None", "-Command", fmt.Sprintf(relayScript, port))
	if err != nil {
		return nil, errors.New("there is no powershell.exe to reach Windows's loopback with; turn on interop, or set networkingMode=mirrored in .wslconfig")
	}
	process, err := proc.Start(spec)
	if err != nil {
		return nil, fmt.Errorf("powershell.exe did not start: %w", err)
	}
	defer context.AfterFunc(ctx, process.Terminate)()
	if _, err := io.ReadFull(process.Stdout(), make([]byte, 1)); err != nil {
		process.Close()
		return nil, fmt.Errorf("the relay on Windows did not connect: %s", phrase(process.StderrTail(), 200))
	}
	// A pipe gives the process's streams the deadlines of a connection.
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, process.Stdout()) // any end is the connection's
		_ = far.Close()
	}()
	go func() {
		_, _ = io.Copy(process.Stdin(), far)
		_ = far.Close()
	}()
	return relay{near, process}, nil
}

type relay struct {
	net.Conn
	process *proc.Process
}

func (r relay) Close() error {
	defer r.process.Close()
	return r.Conn.Close()
}
