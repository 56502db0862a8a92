package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const statusTimeout = 5 * time.Second

// Status describes a tree's children.
type Status func(context.Context) ([]*messages.ChildStatus, error)

// Follow gives the recorder the gauges that no event could keep true, such as memory.
func (r *Recorder) Follow(status Status) {
	r.tree.mu.Lock()
	defer r.tree.mu.Unlock()
	r.tree.status = status
}

// children reads the supervisor's status at each scrape.
type children struct {
	states, pending, memory *prometheus.GaugeVec
	cpu                     *prometheus.CounterVec
	label                   func(string) string

	mu     sync.Mutex
	status Status
	// used is what each running generation had used at the last scrape.
	used map[generation]time.Duration
}

type generation struct {
	kind, key string
	started   int64
}

func newChildren(label func(string) string) *children {
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "toolkeeper_" + name, Help: help}, labels)
	}
	return &children{
		states:  gauge("children", "Children in each state.", "kind", "name", "state"),
		pending: gauge("child_pending_calls", "Calls that are waiting for a child, or in it.", "kind", "name"),
		memory:  gauge("child_memory_bytes", "Resident memory of the children's processes.", "kind", "name"),
		cpu: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "toolkeeper_child_cpu_seconds_total", Help: "Processor time of the children's processes, as far as scrapes have seen it.",
		}, []string{"kind", "name"}),
		label: label,
	}
}

func (c *children) Describe(to chan<- *prometheus.Desc) {
	for _, part := range []prometheus.Collector{c.states, c.pending, c.memory, c.cpu} {
		part.Describe(to)
	}
}

func (c *children) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
	defer cancel()
	all, _ := c.status(ctx) // a tree that has closed has none
	c.states.Reset()
	c.pending.Reset()
	c.memory.Reset()
	before := c.used
	c.used = map[generation]time.Duration{}
	for _, child := range all {
		kind, name := c.label(child.GetKind()), c.label(child.GetName())
		c.states.WithLabelValues(kind, name, c.label(supervisor.StateLabel(child.GetState()))).Inc()
		c.pending.WithLabelValues(kind, name).Add(float64(child.GetPending()))
		c.memory.WithLabelValues(kind, name).Add(float64(child.GetMemoryBytes()))
		id := generation{child.GetKind(), child.GetKey(), child.GetStarted().AsTime().UnixNano()}
		c.used[id] = max(before[id], child.GetCpu().AsDuration())
		c.cpu.WithLabelValues(kind, name).Add((c.used[id] - before[id]).Seconds())
	}
	for _, part := range []prometheus.Collector{c.states, c.pending, c.memory, c.cpu} {
		part.Collect(to)
	}
}
