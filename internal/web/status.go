package web

import (
	"context"
	_ "embed"
	"io"
	"net/http"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/metrics"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var (
	//go:embed status.html
	statusPage string
	// statusScript is built from plugin/src/client/status.ts by "make generate".
	//go:embed status.min.js
	statusScript string
)

// Watched is what the status page shows, and acts on.
type Watched struct {
	// Status also restarts the child that the request names.
	Status   func(context.Context, *messages.SiteStatusRequest) (*messages.SiteStatus, error)
	Recorder *metrics.Recorder
	Apps     func() []*messages.AppServer
	// Doctor returns a report for people.
	Doctor func(context.Context) (string, error)
}

// AddStatus adds the page, which holds nothing until its script has shown the token.
func (s *Site) AddStatus(tree Watched) {
	s.routes.Handle("GET /{$}", asset("text/html", statusPage))
	s.routes.Handle("GET /status/page.js", asset("text/javascript", statusScript))
	s.private("GET /status/view", answer(func(r *http.Request) (string, error) {
		status, err := tree.Status(r.Context(), &messages.SiteStatusRequest{})
		return drawStatus(status, tree, time.Now()), err
	}))
	s.private("POST /status/restart", answer(func(r *http.Request) (string, error) {
		child := &messages.ChildStatus{Kind: r.PostFormValue("kind"), Key: r.PostFormValue("key")}
		_, err := tree.Status(r.Context(), &messages.SiteStatusRequest{Restart: child})
		return "", err
	}))
	s.private("POST /status/doctor", answer(func(r *http.Request) (string, error) { return tree.Doctor(r.Context()) }))
}

// answer sends even markup as plain text, so that no browser shows it outside the page and its policy.
func answer(text func(*http.Request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := text(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, body) // the browser has gone
	}
}
