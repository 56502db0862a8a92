// Package web is what "toolkeeper serve --http" answers: the status page, the page
// on which any configured App can be opened, MCP, metrics and health.
//
// It serves loopback alone. Every request must name a loopback host, which
// defeats DNS rebinding, and come from no other origin. All that acts or tells,
// but for metrics and health, also needs the token, which keeps out the machine's other users.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/apphost"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Site is the pages at one address.
type Site struct {
	listener net.Listener
	token    string
	routes   *http.ServeMux
}

// Listen refuses an address that another machine could reach.
func Listen(address string) (*Site, error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, messages.InvalidArgument.Errorf("cannot listen on %q: %v; give an address such as 127.0.0.1:8080", address, err)
	}
	if !at.IP.IsLoopback() {
		return nil, messages.InvalidArgument.Errorf("%q is not on loopback, and would let other machines call your tools; use 127.0.0.1:%d", address, at.Port)
	}
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return nil, messages.InvalidArgument.Errorf("%v; choose another port, or 0 for any that is free", err)
	}
	return &Site{listener: listener, token: cmp.Or(os.Getenv("TOOLKEEPER_TOKEN"), rand.Text()), routes: http.NewServeMux()}, nil
}

// URL is a page's address. The token is in its fragment, which a browser sends to nobody.
func (s *Site) URL(path string) string {
	return "http://" + s.listener.Addr().String() + path + "#token=" + url.QueryEscape(s.token)
}

// Serve answers until ctx ends, which is no error.
func (s *Site) Serve(ctx context.Context) error {
	server := &http.Server{Handler: http.HandlerFunc(s.guard), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	stopped := make(chan struct{})
	detach := context.AfterFunc(ctx, func() {
		defer close(stopped)
		// Long enough for the answers that are ready. A stream would never end by itself.
		flushing, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(flushing) // Close follows either way
		_ = server.Close()            // its only error is the listener's
	})
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		detach()
		return err
	}
	<-stopped
	return nil
}

// Close is for a site that will not be served after all.
func (s *Site) Close() { s.listener.Close() }

// AddProbes adds what Prometheus and service managers ask, with no token.
func (s *Site) AddProbes(metrics http.Handler, ready func() bool) {
	s.routes.Handle("GET /metrics", metrics)
	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// AddMCP serves the Model Context Protocol to those who have the token.
func (s *Site) AddMCP(handler http.Handler) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		s.private(method+" /mcp", handler.ServeHTTP)
	}
}

func (s *Site) guard(w http.ResponseWriter, r *http.Request) {
	origin := r.Header.Get("Origin")
	if !apphost.IsLoopback((&url.URL{Host: r.Host}).Hostname()) || origin != "" && origin != "http://"+r.Host {
		http.Error(w, "Only this site's own pages on loopback are served.", http.StatusForbidden)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.routes.ServeHTTP(w, r)
}

// private serves only those who have the token.
func (s *Site) private(pattern string, handler http.HandlerFunc) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			http.Error(w, "The token is missing or old. Open the address that toolkeeper serve printed.", http.StatusUnauthorized)
			return
		}
		handler(w, r)
	})
}
