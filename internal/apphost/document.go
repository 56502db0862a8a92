package apphost

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"
	"unique"
)

//go:embed proxy.html
var proxyPage string

// document is a View as it was read when it was opened.
type document struct {
	// html is held once, however many instances there are.
	html                                unique.Handle[string]
	settings                            *settings
	pageOrigin, proxyOrigin, viewOrigin string
}

// originsOf names a server's origins afresh in each process, so that it never
// finds what another of the same name has stored.
func (h *Host) originsOf(server string) (proxy, view string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.labels[server] == "" {
		h.labels[server] = strings.ToLower(rand.Text())
	}
	origin := func(role string) string {
		return fmt.Sprintf("http://%s-%s.localhost:%s", role, h.labels[server], h.port)
	}
	return origin("proxy"), origin("view")
}

func (d *document) serveView(w http.ResponseWriter) {
	serveHTML(w, d.settings.policy(), d.html.Value())
}

func (d *document) serveProxy(w http.ResponseWriter, token string) {
	page := strings.NewReplacer(
		"{page}", html.EscapeString(d.pageOrigin), "{view}", d.viewOrigin+"/"+token, "{allow}", d.settings.allow(), "{sandbox}", sandboxFlags,
	).Replace(proxyPage)
	serveHTML(w, "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-src "+d.viewOrigin, page)
}

func serveHTML(w http.ResponseWriter, policy, page string) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, page) // the page reports a View that does not start
}
