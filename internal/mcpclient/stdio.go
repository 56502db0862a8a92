package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Stdio dials a process that start runs. Closing what it returns must end the process.
func Stdio(start func() (io.ReadWriteCloser, error)) Dialer {
	return func(c *Client) (mcp.Transport, error) {
		process, err := start()
		if err != nil {
			return nil, err
		}
		s := &stdio{client: c, process: process, lines: bufio.NewScanner(process), waiting: map[jsonrpc.ID]*exchange{}}
		s.lines.Buffer(nil, maxMessageBytes)
		s.lines.Split(scanLinesOnce())
		// This frees a write that is stuck on a full pipe.
		context.AfterFunc(c.life, func() { _ = s.Close() })
		return s, nil
	}
}

// scanLinesOnce is bufio.ScanLines, which alone would search a long line from its start after each read.
func scanLinesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// stdio is a transport that passes over stray lines, at which the SDK's own hangs up.
type stdio struct {
	client  *Client
	process io.ReadWriteCloser
	lines   *bufio.Scanner
	closed  atomic.Bool
	closing sync.Once
	writing sync.Mutex

	mu      sync.Mutex
	waiting map[jsonrpc.ID]*exchange
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (*stdio) SessionID() string                                 { return "" }

func (s *stdio) Close() (err error) {
	s.closed.Store(true)
	s.closing.Do(func() { err = s.process.Close() })
	return err
}

func (s *stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	var sending *exchange
	if request, is := message.(*jsonrpc.Request); is && exchangeOf(ctx) != nil {
		if request.IsCall() {
			sending = exchangeOf(ctx)
			s.await(request.ID, sending)
		} else {
			s.abandon(exchangeOf(ctx)) // the request was cancelled
		}
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	written, err := s.process.Write(append(line, '\n'))
	if sending != nil && written >= len(line) {
		sending.note(func() { sending.delivered = true })
	}
	if err != nil {
		return s.fail(ErrHungUp)
	}
	return nil
}

func (s *stdio) await(id jsonrpc.ID, e *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting[id] = e
}

func (s *stdio) abandon(e *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, other := range s.waiting {
		if other == e {
			delete(s.waiting, id)
		}
	}
}

func (s *stdio) Read(context.Context) (jsonrpc.Message, error) {
	for s.lines.Scan() {
		if message := messageIn(s.lines.Bytes()); message != nil {
			if response, is := message.(*jsonrpc.Response); is {
				return s.keep(response), nil
			}
			return message, nil
		}
	}
	if errors.Is(s.lines.Err(), bufio.ErrTooLong) {
		return nil, s.fail(errTooLarge)
	}
	return nil, s.fail(ErrHungUp)
}

// fail leaves a connection that we closed ourselves with the cause that it had.
func (s *stdio) fail(cause error) error {
	if !s.closed.Load() {
		s.client.lose(cause)
	}
	return cause
}

var objectStart = []byte(`{"`)

// messageIn also finds a message behind stray text that ended in no newline.
func messageIn(line []byte) jsonrpc.Message {
	if message := decode(line); message != nil {
		return message
	}
	for start := bytes.Index(line, objectStart); start >= 0; start = bytes.Index(line, objectStart) {
		// The stray text may be JSON too, such as a log's entry.
		value, err := jsontext.NewDecoder(bytes.NewBuffer(line[start:]), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)).ReadValue()
		if err != nil {
			break
		}
		if line = line[start+len(value):]; len(bytes.TrimSpace(line)) == 0 {
			return decode(value)
		}
	}
	return nil
}

// errKept stands in for a result, which the SDK then spends no time on decoding.
var errKept = errors.New("the exchange has the result")

// keep gives a response to its exchange, and returns what the SDK is to see.
func (s *stdio) keep(response *jsonrpc.Response) *jsonrpc.Response {
	s.mu.Lock()
	e := s.waiting[response.ID]
	delete(s.waiting, response.ID)
	s.mu.Unlock()
	if e == nil {
		return response
	}
	e.note(func() { e.response = response })
	if response.Error != nil || asksForInput(response.Result) {
		return response
	}
	return &jsonrpc.Response{ID: response.ID, Error: errKept}
}
