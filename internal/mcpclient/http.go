package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// HTTP dials a Streamable HTTP endpoint. The headers go to its origin alone.
func HTTP(endpoint string, headers map[string]string) Dialer {
	return func(c *Client) (mcp.Transport, error) {
		network := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16}
		context.AfterFunc(c.life, network.CloseIdleConnections)
		return &mcp.StreamableClientTransport{Endpoint: endpoint, MaxEventSize: maxMessageBytes, HTTPClient: &http.Client{
			Transport: &tap{client: c, network: network, headers: headers},
			CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
				if first := earlier[0].URL; len(earlier) >= 10 || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
					return http.ErrUseLastResponse
				}
				return nil
			},
		}}, nil
	}
}

// tap watches the SDK's HTTP traffic. The SDK does not say when a server has gone.
type tap struct {
	client  *Client
	network http.RoundTripper
	headers map[string]string
	streams atomic.Int32
}

func (t *tap) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	detach := context.AfterFunc(t.client.life, cancel)
	finish := func() {
		detach()
		cancel()
	}
	sent := request.Clone(ctx)
	for name, value := range t.headers {
		if sent.Header.Get(name) == "" {
			sent.Header.Set(name, value)
		}
	}
	e := exchangeOf(ctx)
	if e == nil {
		e = &exchange{}
	}
	if call := callIn(request); call != nil {
		e.note(func() { e.id = call.ID })
	}
	response, err := t.send(sent, e)
	if err != nil {
		if ctx.Err() == nil {
			t.client.lose(err)
		}
		finish()
		return nil, err
	}
	// News may have been missed while the server's stream was down.
	if request.Method == http.MethodGet && exchangeOf(ctx) == nil && t.streams.Add(1) > 1 {
		t.client.handlers.Changed()
	}
	response.Body = &body{
		ReadCloser: response.Body, exchange: e, client: t.client, finish: finish,
		events: strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream"),
		vital:  request.Header.Get("Mcp-Method") == "subscriptions/listen" && response.StatusCode == http.StatusOK,
	}
	return response, nil
}

func callIn(request *http.Request) *jsonrpc.Request {
	if request.GetBody == nil {
		return nil
	}
	copied, _ := request.GetBody() // the SDK's bodies are in memory
	data, _ := io.ReadAll(copied)
	if call, is := decode(data).(*jsonrpc.Request); is && call.IsCall() {
		return call
	}
	return nil
}

// send fails if the server, or its session, is gone.
func (t *tap) send(request *http.Request, e *exchange) (*http.Response, error) {
	if err := t.client.Err(); err != nil {
		return nil, err
	}
	response, err := t.network.RoundTrip(request)
	if failure, is := errors.AsType[*net.OpError](err); is && failure.Op == "dial" {
		return nil, err
	}
	if err == nil && response.StatusCode == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != "" && (request.Method == http.MethodPost || t.streams.Load() > 0) {
		response.Body.Close()
		return nil, errors.New("it has forgotten our session")
	}
	e.note(func() { e.delivered = true })
	if err != nil || request.Method != http.MethodPost || response.StatusCode < 300 {
		return response, err
	}
	if response.StatusCode == http.StatusBadGateway || response.StatusCode == http.StatusServiceUnavailable {
		response.Body.Close()
		return nil, fmt.Errorf("HTTP %s", response.Status)
	}
	e.note(func() { e.status = response.Status })
	return response, nil
}

// body gives its exchange the response that passes through it, before the SDK sees its end.
type body struct {
	io.ReadCloser
	exchange *exchange
	client   *Client
	finish   func()
	// events says that it is an event stream, and vital that nothing would open it again.
	events, vital bool

	// line is the one being read, and data the message so far.
	line, data []byte
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.events {
		b.scan(p[:n])
	} else {
		b.data = append(b.data, p[:n]...)
	}
	if len(b.line)+len(b.data) > maxMessageBytes {
		b.client.lose(errTooLarge)
		return 0, errTooLarge
	}
	if err != nil {
		b.scan([]byte("\n\n"))
		if b.vital {
			b.client.lose(errors.New("it ended its stream of notifications"))
		}
	}
	return n, err
}

func (b *body) scan(chunk []byte) {
	for part := range bytes.Lines(chunk) {
		if b.line = append(b.line, part...); part[len(part)-1] != '\n' {
			return
		}
		if data, is := bytes.CutPrefix(b.line, []byte("data:")); is {
			b.data = append(b.data, data...)
		} else if len(bytes.TrimSpace(b.line)) == 0 && len(b.data) > 0 {
			if response, is := decode(b.data).(*jsonrpc.Response); is {
				b.exchange.offer(response)
			}
			b.data = nil
		}
		b.line = b.line[:0]
	}
}

func (b *body) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
