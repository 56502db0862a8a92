package supervisor

import "github.com/toolkeeper-dev/toolkeeper/internal/crew"

// dispatcher runs a mailbox on a new goroutine, as the library's own does, but grows its stack first.
type dispatcher struct{}

func (dispatcher) Schedule(run func()) {
	go func() {
		crew.GrowStack()
		run()
	}()
}

// Throughput is how many messages are read before yielding; the library's default.
func (dispatcher) Throughput() int { return 300 }
