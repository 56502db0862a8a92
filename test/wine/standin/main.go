// Command standin is wsl.exe for tests, on Windows under Wine or on Linux. Like the
// real one, it only relays: package wslrig is the service that decides everything.
package main

import (
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/test/wine/relay"
)

func main() {
	self := must(os.Executable())
	address, secret, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(filepath.Dir(self), relay.AddressFile)))), " ")
	service := relay.New(must(net.Dial("tcp", address)))
	// A send that fails shows as a receive that fails.
	_ = service.Send(relay.Frame{Start: &relay.Start{Secret: secret, Args: os.Args[1:], Dir: must(os.Getwd()), UTF8: os.Getenv("WSL_UTF8")}})
	go func() {
		_, _ = io.Copy(service.Writer(func(data []byte) relay.Frame { return relay.Frame{Stdin: data} }), os.Stdin)
		_ = service.Send(relay.Frame{EndOfStdin: true})
	}()
	for {
		frame := must(service.Receive())
		if frame.Exit != nil {
			os.Exit(frame.Exit.Code)
		}
		// Windows would pass on an empty write, which a reader may take for the end.
		if len(frame.Stdout) > 0 {
			must(os.Stdout.Write(frame.Stdout))
		}
		if len(frame.Stderr) > 0 {
			must(os.Stderr.Write(frame.Stderr))
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
