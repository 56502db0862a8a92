//go:build linux || darwin

package proc

import "github.com/toolkeeper-dev/toolkeeper/internal/proc/guardian"

// Descendants lists the processes below the program, parents first.
func (p *Process) Descendants() []int { return guardian.Members(p.PID()) }
