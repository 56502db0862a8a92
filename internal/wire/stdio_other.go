//go:build !linux

package wire

import (
	"io"
	"os"
)

// Stdio returns this process's stdin and stdout.
func Stdio() (io.ReadCloser, io.Writer) { return os.Stdin, os.Stdout }
