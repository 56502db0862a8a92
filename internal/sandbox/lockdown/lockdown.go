// Package lockdown is the first program inside a sandbox. It adds what mounts
// cannot say, with seccomp and Landlock, and then becomes the real program.
//
// Like a guardian it is our own executable, which this package's init takes over.
// So it must import little: see package guardian.
package lockdown

// Marker is its first argument. The words of a Rules follow, then "--" and the program.
const Marker = "toolkeeper-lockdown"

// Rules says what is closed.
type Rules struct {
	Vsock, TerminalInput     bool
	AbstractSockets, Signals bool
	// Sockets closes those that were made outside, unless they are below OpenSockets.
	Sockets     bool
	OpenSockets []string
}

func (r *Rules) switches() map[string]*bool {
	return map[string]*bool{
		"vsock": &r.Vsock, "terminal": &r.TerminalInput, "abstract": &r.AbstractSockets, "signals": &r.Signals, "sockets": &r.Sockets,
	}
}

// Args returns the arguments that run argv under these rules.
func (r Rules) Args(argv []string) []string {
	args := []string{Marker}
	for name, on := range r.switches() {
		if *on {
			args = append(args, name)
		}
	}
	return append(append(append(args, r.OpenSockets...), "--"), argv...)
}

// Report is the one byte that it writes to stdout once the rules are in force.
// Its bits say which of them this kernel can enforce.
type Report byte

// The bits of a Report.
const (
	// Scopes covers abstract sockets and signals, from Linux 6.12.
	Scopes Report = 1 << iota
	// SocketPaths covers sockets that have a path.
	SocketPaths
)
