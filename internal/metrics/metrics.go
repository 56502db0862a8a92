// Package metrics turns a tree's events into Prometheus metrics, and keeps the
// recent past that the status page shows. No label holds a path, a session's id or
// a user's text, and each has a bounded number of values.
package metrics

import (
	"cmp"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const (
	// maxValues is how many values a label can have. The rest are "other".
	maxValues   = 200
	maxRestarts = 100
)

// latencyBuckets run from a read in a scope to a long build.
var latencyBuckets = []float64{.00025, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// Recorder is a prometheus.Collector, and is safe for concurrent use.
type Recorder struct {
	restarts, calls, refusals, verdicts, retries *prometheus.CounterVec
	latency, timeToReady                         *prometheus.HistogramVec
	sessions, build                              prometheus.Gauge
	tree                                         *children
	tools, names, codes                          bounded

	mu       sync.Mutex
	timeline []*messages.Event
}

// New returns a recorder that has seen nothing.
func New() *Recorder {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "toolkeeper_" + name + "_total", Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "toolkeeper_" + name + "_seconds", Help: help, Buckets: latencyBuckets}, labels)
	}
	r := &Recorder{
		restarts:    counter("child_restarts", "Generations of a child that ended, by why.", "kind", "name", "reason"),
		calls:       counter("calls", "Calls that ended, by outcome: ok, or the error's code.", "tool", "outcome"),
		refusals:    counter("calls_refused", "Calls that a session or a child turned away at once.", "code"),
		verdicts:    counter("diagnostics", "Verdicts of language servers on files: confirmed, unconfirmed or not_checked.", "name", "status"),
		retries:     counter("diagnostics_retries", "Questions that were repeated since a language server's answer was in doubt.", "name"),
		latency:     histogram("call_duration", "From a call's admission to its end.", "tool"),
		timeToReady: histogram("child_time_to_ready", "From a child's start until it was first ready.", "kind", "name"),
		sessions:    prometheus.NewGauge(prometheus.GaugeOpts{Name: "toolkeeper_sessions", Help: "Sessions that are open."}),
		build: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "toolkeeper_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.String(), "goversion": runtime.Version()},
		}),
	}
	r.tree = newChildren(r.name)
	r.build.Set(1)
	// A counter that first appears at 1 has no increase to alert on.
	r.refusals.WithLabelValues(string(messages.Overloaded))
	return r
}

// Observe is a tree's OnEvent.
func (r *Recorder) Observe(event *messages.Event) {
	switch e := event.GetKind().(type) {
	case *messages.Event_CallEnded:
		tool := r.tools.label(e.CallEnded.GetTool())
		r.calls.WithLabelValues(tool, r.codes.label(cmp.Or(e.CallEnded.GetCode(), "ok"))).Inc()
		r.latency.WithLabelValues(tool).Observe(e.CallEnded.GetDuration().AsDuration().Seconds())
	case *messages.Event_CallRefused:
		r.refusals.WithLabelValues(r.codes.label(e.CallRefused.GetCode())).Inc()
	case *messages.Event_StateChanged:
		r.changed(e.StateChanged)
	case *messages.Event_Restarted:
		r.restartsOf(e.Restarted.GetChild(), e.Restarted.GetReason()).Inc()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.timeline = append(r.timeline[max(0, len(r.timeline)+1-maxRestarts):], event)
	case *messages.Event_Diagnosed:
		r.verdicts.WithLabelValues(r.name(e.Diagnosed.GetServer()), r.codes.label(e.Diagnosed.GetStatus())).Inc()
	case *messages.Event_Retried:
		r.retries.WithLabelValues(r.name(e.Retried.GetServer())).Inc()
	case *messages.Event_SessionOpened:
		r.sessions.Inc()
	case *messages.Event_SessionClosed:
		r.sessions.Dec()
	}
}

func (r *Recorder) changed(change *messages.ChildStateChanged) {
	child := change.GetChild()
	if change.GetPrevious() == messages.ChildState_CHILD_STATE_UNSPECIFIED {
		r.restartsOf(child, messages.RestartReason_RESTART_REASON_CRASH) // at 0, as above
	}
	if took := change.GetTimeToReady(); took != nil {
		r.timeToReady.WithLabelValues(r.name(child.GetKind()), r.name(child.GetName())).Observe(took.AsDuration().Seconds())
	}
}

func (r *Recorder) restartsOf(child *messages.ChildRef, reason messages.RestartReason) prometheus.Counter {
	return r.restarts.WithLabelValues(r.name(child.GetKind()), r.name(child.GetName()), r.codes.label(supervisor.ReasonLabel(reason)))
}

// name leaves out the host in a scope's name, such as ssh:me@host.
func (r *Recorder) name(name string) string {
	name, _, _ = strings.Cut(name, ":")
	return r.names.label(name)
}

func (r *Recorder) collectors() []prometheus.Collector {
	return []prometheus.Collector{r.restarts, r.calls, r.refusals, r.verdicts, r.retries, r.latency, r.timeToReady, r.sessions, r.build, r.tree}
}

// Describe implements prometheus.Collector.
func (r *Recorder) Describe(to chan<- *prometheus.Desc) {
	for _, c := range r.collectors() {
		c.Describe(to)
	}
}

// Collect implements prometheus.Collector.
func (r *Recorder) Collect(to chan<- prometheus.Metric) {
	for _, c := range r.collectors() {
		c.Collect(to)
	}
}

// bounded lets a label have maxValues values.
type bounded struct {
	mu   sync.RWMutex
	seen map[string]bool
}

func (b *bounded) label(value string) string {
	b.mu.RLock()
	seen := b.seen[value]
	b.mu.RUnlock()
	if seen {
		return value
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.seen) >= maxValues || !utf8.ValidString(value) {
		return "other"
	}
	if b.seen == nil {
		b.seen = map[string]bool{}
	}
	b.seen[value] = true
	return value
}
