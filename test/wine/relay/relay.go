// Package relay is what the stand-in wsl.exe and its service say to each other.
// Wine gives a Linux program no pipes, so the two meet on a loopback port.
package relay

import (
	"encoding/gob"
	"io"
	"net"
	"slices"
	"sync"
)

// AddressFile lies beside the stand-in, and holds "ADDRESS SECRET".
const AddressFile = "wsl.address"

// Frame is one message. The first from the stand-in has Start, and the last to it Exit.
type Frame struct {
	Start                 *Start
	Stdin, Stdout, Stderr []byte
	EndOfStdin            bool
	Exit                  *Exit
}

// Start is how wsl.exe was run.
type Start struct {
	Secret string
	Args   []string
	Dir    string
	// UTF8 is the value of WSL_UTF8.
	UTF8 string
}

// Exit is how it ends.
type Exit struct{ Code int }

// Conn may be sent to concurrently.
type Conn struct {
	net.Conn
	decoder *gob.Decoder
	mu      sync.Mutex
	encoder *gob.Encoder
}

// New takes over conn.
func New(conn net.Conn) *Conn {
	return &Conn{Conn: conn, decoder: gob.NewDecoder(conn), encoder: gob.NewEncoder(conn)}
}

// Send writes a frame.
func (c *Conn) Send(f Frame) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.encoder.Encode(f)
}

// Receive reads a frame.
func (c *Conn) Receive() (f Frame, err error) {
	err = c.decoder.Decode(&f)
	return f, err
}

// Writer sends each write in the frame that wrap makes of it.
func (c *Conn) Writer(wrap func([]byte) Frame) io.Writer {
	return writer(func(data []byte) (int, error) { return len(data), c.Send(wrap(slices.Clone(data))) })
}

type writer func([]byte) (int, error)

func (w writer) Write(data []byte) (int, error) { return w(data) }
