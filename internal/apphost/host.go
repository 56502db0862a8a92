// Package apphost serves Views to a browser: the sandbox that they run in, and
// the socket over which a page relays what they ask. The harness's page and the
// stand-alone page use the same one.
//
// It listens on one port of 127.0.0.1. Each server has two origins there, with
// names under localhost, since cookies do not tell ports apart:
//
//	page ── frames ──> proxy ── frames ──> View
//
// The View cannot script the proxy, whose policy keeps the View's frame from
// going anywhere else. The proxy relays messages between the two windows.
package apphost

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Verdict is a host's answer to a View that wants to call a destructive tool.
type Verdict int

// The zero Verdict leaves it to the page to ask.
const (
	AskInPage Verdict = iota
	Allowed
	Denied
)

// View is one instance of a tool's View.
type View struct {
	Session, Instance, PublicName string
}

// Options connects a Host to a tree.
type Options struct {
	// Handle answers the requests of apps.proto.
	Handle func(ctx context.Context, request proto.Message) (proto.Message, error)
	// Servers says what is offered, and Changed when to ask again.
	Servers func() []*messages.AppServer
	Changed func() <-chan struct{}

	// Approve, if set, is asked before the page is.
	Approve func(ctx context.Context, view View, tool, reason string) (Verdict, error)
	// Inform, if set, replaces what a View has told the model.
	Inform func(ctx context.Context, view View, text string) error
}

// Host is safe for concurrent use.
type Host struct {
	options Options
	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup

	// pages has the origin of each page that may connect.
	pages tokens[string]
	views tokens[*grant]
	// documents has tokens of its own, because a View can read its address.
	documents tokens[*document]

	mu     sync.Mutex
	server *http.Server
	port   string
	// labels has the part of each server's host names that is its own.
	labels map[string]string
}

// New returns a Host, which listens once a page asks for a socket. Requests see the values of ctx.
func New(ctx context.Context, options Options) *Host {
	h := &Host{options: options, labels: map[string]string{}}
	h.life, h.end = context.WithCancel(ctx)
	return h
}

// listen returns the port.
func (h *Host) listen() (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return "", messages.Closed.Errorf("toolkeeper is stopping")
	}
	if h.server == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", messages.AppServerFailed.Errorf("cannot listen on 127.0.0.1 for Views: %v", err)
		}
		server := &http.Server{Handler: http.HandlerFunc(h.route), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
		h.server, h.port = server, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		h.serving.Go(func() { _ = server.Serve(listener) }) // it ends with Close
	}
	return h.port, nil
}

// admit reports whether a request may run, and if so has Close wait for serving.Done.
func (h *Host) admit() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return false
	}
	h.serving.Add(1)
	return true
}

func (h *Host) route(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	token := strings.TrimPrefix(r.URL.Path, "/")
	d, isDocument := h.documents.get(token)
	origin, isPage := h.pages.get(token)
	switch at := "http://" + r.Host; {
	case r.Method != http.MethodGet:
		http.Error(w, "Only GET is served.", http.StatusMethodNotAllowed)
	case isDocument && at == d.viewOrigin:
		d.serveView(w)
	case isDocument && at == d.proxyOrigin:
		d.serveProxy(w, token)
	case isPage && r.Host == r.Context().Value(http.LocalAddrContextKey).(net.Addr).String() && r.Header.Get("Origin") == origin:
		h.serveSocket(w, r, origin)
	default:
		http.Error(w, "This address has expired, or is not for this origin.", http.StatusForbidden)
	}
}

// Close hangs up on the pages, and waits for their requests to end.
func (h *Host) Close() {
	h.mu.Lock()
	h.end()
	server := h.server
	h.mu.Unlock()
	if server != nil {
		_ = server.Close() // its only error is the listener's
	}
	h.serving.Wait()
}
