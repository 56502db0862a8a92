package crew

import "runtime"

// GrowStack is for the start of a goroutine that will call deep. Left to grow from
// down there, with every frame to adjust, the stack takes half the time of a short call.
//
//go:noinline
func GrowStack() {
	var frame [4096]byte
	runtime.KeepAlive(&frame)
}
