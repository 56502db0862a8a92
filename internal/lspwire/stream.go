package lspwire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"
	"go.lsp.dev/jsonrpc2"
)

// contentLength is not anchored at the start of the line, since a banner with
// no newline may precede the header.
var contentLength = regexp.MustCompile(`(?i)content-length:\s*(\d{1,18})\s*$`)

const (
	maxHeaderBytes = 64
	// maxNoiseBytes ends the wait for a program that speaks no LSP, and would pass for a busy server.
	maxNoiseBytes = 4 << 20
)

var errNoise = fmt.Errorf("it printed more than %d MiB with no LSP header; check that its command and arguments make it speak LSP on stdio", maxNoiseBytes>>20)

// stream is LSP's framing. The library's own ends the connection at the first
// stray byte, has a fixed 1 GiB limit, and blocks on a full pipe.
type stream struct {
	in       *bufio.Reader
	maxBytes int64
	log      zerolog.Logger

	mu     sync.Mutex
	queued []byte
	wake   chan struct{}
	closed chan struct{}
	close  sync.Once
}

func newStream(in io.Reader, maxBytes int64, log zerolog.Logger) *stream {
	return &stream{
		in:       bufio.NewReaderSize(in, 64<<10),
		maxBytes: maxBytes,
		log:      log,
		wake:     make(chan struct{}, 1),
		closed:   make(chan struct{}),
	}
}

// Read returns the next message that can be understood, and skips the rest.
func (s *stream) Read(context.Context) (jsonrpc2.Message, int64, error) {
	for {
		size, err := s.readHeader()
		if err != nil {
			return nil, 0, err
		}
		if size > s.maxBytes {
			return nil, 0, fmt.Errorf("it sent a message of %d bytes, and maxMessageBytes is %d", size, s.maxBytes)
		}
		body := make([]byte, size)
		if _, err := io.ReadFull(s.in, body); err != nil {
			return nil, 0, err
		}
		if overruns(body) {
			return nil, 0, errors.New("it sent a message that is shorter than its Content-Length")
		}
		message, err := decodeMessage(body)
		if err == nil {
			return message, size, nil
		}
		s.log.Warn().Err(err).Int64("bytes", size).Msg("skipped a message that is not JSON-RPC")
	}
}

// overruns reports whether a body has swallowed the start of the next message. To
// go on would lose that one unnoticed, and it may be the news that a list is out of date.
func overruns(body []byte) bool {
	const header = "Content-Length: "
	begun := bytes.Contains(body, []byte(header))
	for n := 1; n < len(header) && !begun; n++ {
		begun = bytes.HasSuffix(body, []byte(header[:n]))
	}
	return begun && !jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// readHeader reads up to the blank line that follows a Content-Length.
func (s *stream) readHeader() (int64, error) {
	size := int64(-1)
	var begun []byte
	for read := 0; read <= maxNoiseBytes; {
		line, err := s.in.ReadSlice('\n')
		if read += len(line); begun != nil {
			line, begun = append(begun, line...), nil
		}
		if errors.Is(err, bufio.ErrBufferFull) { // a header may have begun at the end of this noise
			begun = bytes.Clone(line[len(line)-maxHeaderBytes:])
			continue
		} else if err != nil {
			return 0, err
		}
		if match := contentLength.FindSubmatch(line); match != nil {
			size, _ = strconv.ParseInt(string(match[1]), 10, 64) // 18 digits always fit
		} else if size >= 0 && len(bytes.TrimSpace(line)) == 0 {
			return size, nil
		}
	}
	return 0, errNoise
}

// Write queues the message, so a server that has stopped reading holds up
// neither a caller nor the goroutine that answers its requests. The supervisor
// restarts such a server, which bounds the queue.
func (s *stream) Write(_ context.Context, message jsonrpc2.Message) (int64, error) {
	body := jsonrpc2.AppendMessage(nil, message)
	s.mu.Lock()
	s.queued = fmt.Appendf(s.queued, "Content-Length: %d\r\n\r\n", len(body))
	s.queued = append(s.queued, body...)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return int64(len(body)), nil
}

// drain writes what is queued until the stream is closed or a write fails.
func (s *stream) drain(out io.Writer) error {
	for {
		select {
		case <-s.closed:
			return nil
		case <-s.wake:
		}
		s.mu.Lock()
		batch := s.queued
		s.queued = nil
		s.mu.Unlock()
		if _, err := out.Write(batch); err != nil {
			return err
		}
	}
}

func (s *stream) Close() error {
	s.close.Do(func() { close(s.closed) })
	return nil
}
