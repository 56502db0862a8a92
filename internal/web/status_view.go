package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html"
	"math"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/metrics"
	"github.com/toolkeeper-dev/toolkeeper/internal/treeview"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

// markup escapes every value that goes into it. html/template would too, but its
// reflection keeps the linker from dropping unused code, which costs resident memory.
type markup struct{ strings.Builder }

func (m *markup) add(format string, values ...any) {
	escaped := make([]any, len(values))
	for i, value := range values {
		escaped[i] = html.EscapeString(fmt.Sprint(value))
	}
	fmt.Fprintf(m, format, escaped...)
}

// section has an id, by which the script replaces only what has changed.
func (m *markup) section(id, title, none string, count int, body func()) {
	m.add(`<section id="%s"><h2>%s</h2>`, id, title)
	if count == 0 {
		m.add(`<p class="faint">%s</p>`, none)
	} else {
		body()
	}
	m.add(`</section>`)
}

func drawStatus(status *messages.SiteStatus, tree Watched, now time.Time) string {
	m := &markup{}
	m.add(`<div id="summary"><p class="faint">%s</p>`, treeview.Heading(status, now))
	if status.GetProblem() != "" {
		m.add(`<pre class="failure">%s</pre>`, status.GetProblem())
	}
	m.add(`</div>`)
	m.section("tree", "Tree", "Nothing is running. A child starts with the first call that needs it.", len(status.GetChildren()), func() {
		for _, child := range status.GetChildren() {
			m.child(child, now)
		}
	})
	restarts, latencies, apps := tree.Recorder.Restarts(), tree.Recorder.Latencies(), tree.Apps()
	m.section("restarts", "Restarts", "None so far.", len(restarts), func() { m.restarts(restarts) })
	m.section("latency", "Latency", "No calls so far.", len(latencies), func() { m.latencies(latencies) })
	m.section("apps", "Apps", "No App server has connected.", len(apps), func() {
		for _, app := range apps {
			m.add(`<p><b>%s</b> <span class="faint">tools: %s</span></p>`, app.GetName(), len(app.GetTools()))
			for _, problem := range app.GetProblems() {
				m.add(`<pre class="failure">%s</pre>`, problem)
			}
		}
	})
	return m.String()
}

func (m *markup) child(child *messages.ChildStatus, now time.Time) {
	id, facts := fmt.Sprintf("c%.6x", sha256.Sum256([]byte(child.GetKind()+" "+child.GetKey()))), treeview.Facts(child, now)
	m.add(`<article id="%s"><div id="%s-name"><h3><span class="faint">%s /</span> %s</h3><code>%s</code></div>`, id, id, child.GetKind(), child.GetName(), child.GetDetail())
	m.add(`<button id="%s-restart" data-kind="%s" data-key="%s" aria-label="Restart %s">Restart</button>`, id, child.GetKind(), child.GetKey(), treeview.Label(child))
	m.add(`<p id="%s-facts"><span class="state %s">%s</span> %s</p>`, id, facts[0], facts[0], strings.Join(facts[1:], " · "))
	if failure := child.GetLastFailure(); failure != "" {
		m.add(`<pre id="%s-failure" class="failure">%s</pre>`, id, strings.TrimSpace("Last failure: "+failure+"\n"+treeview.Remedy(child)))
	}
	m.add(`<details id="%s-log"><summary id="%s-open">Standard error</summary><pre id="%s-tail" tabindex="0">%s</pre></details></article>`,
		id, id, id, cmp.Or(child.GetStderrTail(), "It has written nothing."))
}

func (m *markup) restarts(events []*messages.Event) {
	m.add(`<ol>`)
	for _, event := range events {
		restart, at := event.GetRestarted(), event.GetTime().AsTime().Local()
		reason := supervisor.ReasonLabel(restart.GetReason())
		m.add(`<li class="%s"><time datetime="%s">%s</time> <b>%s</b> %s <span class="faint">%s</span></li>`,
			reason, at.Format(time.RFC3339), at.Format("Jan 2 15:04:05"), restart.GetChild().GetName(), reason, fmt.Sprintf("%.300s", restart.GetCause()))
	}
	m.add(`</ol>`)
}

func (m *markup) latencies(all []metrics.Latency) {
	m.add(`<table><tr><th scope="col">Tool<th scope="col">Calls<th scope="col">Mean<th scope="col">Half within<th scope="col">95%% within<td>`)
	for _, l := range all {
		// From 0.1 ms to 100 s, each tenfold step alike.
		length := min(max(math.Log10(l.Mean.Seconds())+4, 0)/6, 1)
		m.add(`<tr><th scope="row">%s<td>%s<td>%s<td>%s<td>%s<td aria-hidden="true"><i style="width:%s%%"></i>`,
			l.Tool, l.Calls, brief(l.Mean), brief(l.Median), brief(l.Tail), math.Round(100*length))
	}
	m.add(`</table>`)
}

func brief(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
