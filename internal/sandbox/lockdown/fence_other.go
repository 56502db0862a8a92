//go:build !linux

package lockdown

// FenceWrites does nothing, since only Linux can restrict one thread.
func FenceWrites(...string) error { return nil }
