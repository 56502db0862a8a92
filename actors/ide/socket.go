package ide

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	tokenHeader = "X-Claude-Code-Ide-Authorization"
	// maxMessageBytes leaves room for a large file, escaped.
	maxMessageBytes = 32 << 20
	writeTimeout    = 10 * time.Second
	goodbyeTimeout  = 100 * time.Millisecond
	// oversized stands for the method of a message that was too large to read.
	oversized = "(oversized)"
)

// socket is an MCP transport with one message in each WebSocket message.
type socket struct {
	ws *websocket.Conn
	// notified gets the notifications in order. The SDK would drop those that MCP does not define.
	notified func(method string, params json.RawMessage)

	writing sync.Mutex
	pongs   chan struct{}

	end   sync.Once
	ended chan struct{}
	cause error
}

// openSocket makes the handshake over conn, which it then owns.
func openSocket(ctx context.Context, conn net.Conn, to identity, notified func(string, json.RawMessage)) (*socket, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // the library heeds only a deadline
	dialer := websocket.Dialer{
		Subprotocols:   []string{"mcp"},
		NetDialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	header := http.Header{}
	if to.token != "" {
		header.Set(tokenHeader, to.token)
	}
	ws, response, err := dialer.DialContext(ctx, "ws://"+net.JoinHostPort(loopback, strconv.Itoa(to.port))+"/", header)
	if response != nil {
		_ = response.Body.Close()
		if err != nil {
			err = errors.New("it answered with HTTP status " + strconv.Itoa(response.StatusCode))
		}
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	s := &socket{ws: ws, notified: notified, pongs: make(chan struct{}, 1), ended: make(chan struct{})}
	ws.SetPongHandler(func(string) error { nudge(s.pongs); return nil })
	return s, nil
}

// nudge fills a one-slot channel.
func nudge(slot chan<- struct{}) {
	select {
	case slot <- struct{}{}:
	default:
	}
}

func (s *socket) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (*socket) SessionID() string { return "" }

// Read skips what it cannot use, since a new connection might evict another client.
func (s *socket) Read(context.Context) (jsonrpc.Message, error) {
	for {
		var data []byte
		_, reader, err := s.ws.NextReader()
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(reader, maxMessageBytes+1))
		}
		if err != nil {
			s.stop(err)
			return nil, err
		}
		if len(data) > maxMessageBytes {
			s.notified(oversized, nil)
			continue
		}
		message, err := jsonrpc.DecodeMessage(data)
		if request, is := message.(*jsonrpc.Request); is && !request.IsCall() {
			s.notified(request.Method, request.Params)
		} else if err == nil {
			return message, nil
		}
	}
}

func (s *socket) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	// Not the caller's deadline: a write that is cut short breaks the connection.
	if err = errors.Join(s.ws.SetWriteDeadline(time.Now().Add(writeTimeout)), s.ws.WriteMessage(websocket.TextMessage, data)); err != nil {
		s.stop(err)
	}
	return err
}

// ping is the WebSocket's, since the IDEs do not all know MCP's.
func (s *socket) ping(ctx context.Context) error {
	select {
	case <-s.pongs:
	default:
	}
	if err := s.ws.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	select {
	case <-s.pongs:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *socket) Close() error {
	s.stop(net.ErrClosed)
	return nil
}

func (s *socket) stop(cause error) {
	s.end.Do(func() {
		s.cause = cause
		close(s.ended)
		// The other side may be gone already.
		_ = s.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Now().Add(goodbyeTimeout))
		_ = s.ws.Close()
	})
}

func (s *socket) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}
