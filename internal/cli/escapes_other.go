//go:build !windows

package cli

import "os"

// enableEscapes has nothing to do: only the Windows console must be asked.
func enableEscapes(*os.File) bool { return true }
