package agent

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"

	"github.com/toolkeeper-dev/toolkeeper/internal/proc/guardian"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// listening is TCP_LISTEN in /proc/net/tcp.
const listening = 0x0a

// ports lists the scope's own listeners, although it may share the machine's network.
func (c *cell) ports() (*messages.ScopePortsResult, error) {
	result, owners := &messages.ScopePortsResult{}, socketOwners()
	if len(owners) == 0 {
		return result, nil
	}
	system, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	v4, err := system.NetTCP() //nolint:staticcheck // netlink would cost a dependency, for a table that is small here
	if err != nil {
		return nil, messages.FSIOError.Errorf("cannot read the table of sockets: %v", err)
	}
	v6, _ := system.NetTCP6() //nolint:staticcheck // as above; it is missing where IPv6 is off
	for _, socket := range append(v4, v6...) {
		owner, ours := owners[fmt.Sprintf("socket:[%d]", socket.Inode)]
		if socket.St != listening || !ours {
			continue
		}
		name, _ := owner.Comm()
		port := &messages.Port{Port: uint32(socket.LocalPort), Address: socket.LocalAddr.String(), Pid: int32(owner.PID), Process: name}
		if host := port.GetAddress(); c.settings.Network || !c.setup.GetConfined() {
			if socket.LocalAddr.IsUnspecified() {
				host = "localhost"
			}
			port.Url = "http://" + net.JoinHostPort(host, strconv.FormatUint(socket.LocalPort, 10))
		}
		result.Ports = append(result.Ports, port)
	}
	slices.SortStableFunc(result.Ports, func(a, b *messages.Port) int { return cmp.Compare(a.GetPort(), b.GetPort()) })
	return result, nil
}

// socketOwners returns, for what each descriptor leads to, the oldest process that has it.
func socketOwners() map[string]procfs.Proc {
	owners := map[string]procfs.Proc{}
	for _, pid := range slices.Backward(guardian.Members(os.Getpid())) {
		if process, err := procfs.NewProc(pid); err == nil {
			targets, _ := process.FileDescriptorTargets() // it may have ended
			for _, target := range targets {
				owners[target] = process
			}
		}
	}
	return owners
}
