package lspclient

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// workLog follows the server's work-done progress.
type workLog struct {
	active   []task // oldest first
	finished int
}

type task struct {
	token, title Text
	percent      *uint32
}

// ProgressParams is a $/progress notification.
type ProgressParams struct {
	Token Text `json:"token"`
	Value struct {
		Kind       string  `json:"kind"`
		Title      Text    `json:"title"`
		Percentage *Number `json:"percentage"`
	} `json:"value"`
}

func (c *Client) recordProgress(params []byte) error {
	var p ProgressParams
	if err := lspwire.Unmarshal(params, &p); err != nil {
		return err
	}
	c.mu.Lock()
	c.work.record(p)
	c.mu.Unlock()
	c.options.OnProgress()
	return nil
}

// Progress describes the server's newest unfinished task, or is nil.
func (c *Client) Progress() *messages.Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.work.active) == 0 {
		return nil
	}
	newest := c.work.active[len(c.work.active)-1]
	return &messages.Progress{Message: c.options.Name + ": " + string(newest.title), Percent: newest.percent}
}

func (w *workLog) record(p ProgressParams) {
	i := slices.IndexFunc(w.active, func(t task) bool { return t.token == p.Token })
	if i < 0 && p.Value.Kind == "begin" {
		i = len(w.active)
		w.active = append(w.active, task{token: p.Token, title: p.Value.Title})
	}
	switch {
	case i < 0:
	case p.Value.Kind == "end":
		w.active = slices.Delete(w.active, i, i+1)
		w.finished++
	case p.Value.Percentage != nil:
		w.active[i].percent = new(min(uint32(*p.Value.Percentage), 100))
	}
}

// Work is Progress as it follows "is" in a sentence: "indexing, 40%". It is
// empty when the server is idle.
func (c *Client) Work() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.work.active) == 0 {
		return ""
	}
	newest := c.work.active[len(c.work.active)-1]
	title := strings.ToLower(strings.TrimRight(string(newest.title), ". …"))
	if first, _, _ := strings.Cut(title, " "); !strings.HasSuffix(first, "ing") {
		title = strings.TrimSuffix("busy: "+title, ": ")
	}
	if newest.percent != nil {
		return fmt.Sprintf("%s, %d%%", title, *newest.percent)
	}
	return title
}

// Idle reports whether every task that the server began has ended.
func (c *Client) Idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.work.active) == 0
}

// TasksFinished counts the tasks that the server has begun and ended.
func (c *Client) TasksFinished() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.work.finished
}
