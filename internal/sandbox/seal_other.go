//go:build !linux

package sandbox

// seal is never made, since no sandbox starts here.
type seal struct{}

func newSeal(*Process) *seal           { return nil }
func (*seal) check() ([]string, error) { return nil, nil }
func (*seal) close()                   {}
