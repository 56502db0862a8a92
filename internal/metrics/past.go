package metrics

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	model "github.com/prometheus/client_model/go"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Handler serves the metrics, and those of this process.
func (r *Recorder) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(r, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// Restarts returns the last Restarted events, the newest first.
func (r *Recorder) Restarts() []*messages.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	newestFirst := slices.Clone(r.timeline)
	slices.Reverse(newestFirst)
	return newestFirst
}

// Latency sums up one tool's calls.
type Latency struct {
	Tool  string
	Calls uint64
	Mean  time.Duration
	// Half of the calls took at most Median, and 95% at most Tail. They are bounds of buckets.
	Median, Tail time.Duration
}

// Latencies returns each tool's, by name.
func (r *Recorder) Latencies() (all []Latency) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(r.latency)
	families, _ := registry.Gather() // one collector cannot disagree with itself
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if h := metric.GetHistogram(); h.GetSampleCount() > 0 {
				all = append(all, Latency{
					Tool: metric.GetLabel()[0].GetValue(), Calls: h.GetSampleCount(),
					Mean: seconds(h.GetSampleSum() / float64(h.GetSampleCount())), Median: quantile(h, .5), Tail: quantile(h, .95),
				})
			}
		}
	}
	return all
}

func quantile(h *model.Histogram, q float64) time.Duration {
	for _, bucket := range h.GetBucket() {
		if float64(bucket.GetCumulativeCount()) >= math.Ceil(q*float64(h.GetSampleCount())) {
			return seconds(bucket.GetUpperBound())
		}
	}
	return seconds(h.GetSampleSum()) // past the last bucket, only that is sure to be no less
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
