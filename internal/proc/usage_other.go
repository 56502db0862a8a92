//go:build !linux

package proc

// UsageOf reports false: only Linux lets a tree be found by one of its processes.
func UsageOf(int) (Usage, bool) { return Usage{}, false }
