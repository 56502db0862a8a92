package web

import (
	_ "embed"
	"io"
	"net/http"

	"github.com/toolkeeper-dev/toolkeeper/internal/apphost"
)

// AppsPath is the page on which Apps are opened.
const AppsPath = "/apps"

var (
	//go:embed apps.html
	appsPage string
	// appsScript is built from plugin/src/client/standalone.ts by "make generate".
	//go:embed apps.min.js
	appsScript string
)

const appsPolicy = "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src data:; " +
	"connect-src 'self' ws://127.0.0.1:*; frame-src http://*.localhost:*; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// AddApps adds the page, which holds nothing until its script has shown the token.
func (s *Site) AddApps(host *apphost.Host) {
	s.routes.Handle("GET "+AppsPath, asset("text/html", appsPage))
	s.routes.Handle("GET "+AppsPath+"/page.js", asset("text/javascript", appsScript))
	s.private("POST "+AppsPath+"/socket", func(w http.ResponseWriter, r *http.Request) {
		address, err := host.Socket("http://" + r.Host)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, address) // the page asks again
	})
}

func asset(kind, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind+"; charset=utf-8")
		w.Header().Set("Content-Security-Policy", appsPolicy)
		_, _ = io.WriteString(w, content) // the browser has gone
	}
}
