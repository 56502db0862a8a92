package supervisor

import "runtime"

// dispatcher runs a mailbox on a new goroutine, as the library's own does, but
// grows its stack first. Left to grow from deep inside Receive, with every frame
// to adjust, the stack takes half the time of a call.
type dispatcher struct{}

func (dispatcher) Schedule(run func()) {
	go func() {
		growStack()
		run()
	}()
}

// Throughput is how many messages are read before yielding; the library's default.
func (dispatcher) Throughput() int { return 300 }

//go:noinline
func growStack() {
	var frame [2048]byte
	runtime.KeepAlive(&frame)
}
