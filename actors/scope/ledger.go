package scope

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxRemembered bounds the jobs whose fate a session can still be told.
const maxRemembered = 256

// ledger is what a session has left running, kept outside the agent so that its
// loss can be reported. Its zero value works.
type ledger struct {
	// epochs has the generation in which the session last ran a command, by place.
	epochs map[*place]int64
	jobs   []*entry
	notes  []string
}

type entry struct {
	id, command string
	place       *place
	ended       bool
	// lost says why it is gone, if it is.
	lost string
}

func (l *ledger) record(p *place, jobID string, request *messages.ShellRunRequest) {
	if l.epochs == nil {
		l.epochs = map[*place]int64{}
	}
	l.epochs[p] = p.epoch.Load()
	if jobID != "" {
		command := cmp.Or(request.GetCommand(), strings.Join(request.GetArgv(), " "))
		l.jobs = append(l.jobs[max(0, len(l.jobs)+1-maxRemembered):], &entry{id: jobID, command: command, place: p})
	}
}

func (l *ledger) find(id string) *entry {
	if i := slices.IndexFunc(l.jobs, func(e *entry) bool { return e.id == id }); i >= 0 {
		return l.jobs[i]
	}
	return &entry{}
}

func (l *ledger) placeOf(id string) *place { return l.find(id).place }

func (l *ledger) update(jobs []*messages.Job) {
	for _, job := range jobs {
		l.find(job.GetState().GetJobId()).ended = !job.GetState().GetRunning()
	}
}

// lose notes that all that ran in a place is gone.
func (l *ledger) lose(p *place, why string) {
	if _, ran := l.epochs[p]; !ran {
		return
	}
	delete(l.epochs, p)
	var lost []string
	for _, e := range l.jobs {
		if e.place == p && e.lost == "" {
			if e.lost = why; !e.ended {
				lost = append(lost, fmt.Sprintf("%s (%.80q)", e.id, e.command))
			}
		}
	}
	note := why + ", so what ran in the background has ended, and /tmp is new"
	if len(lost) > 0 {
		note += "; lost: " + strings.Join(lost, ", ")
	}
	l.notes = append(l.notes, note)
}

func (l *ledger) notice() {
	for p, epoch := range maps.Clone(l.epochs) {
		if p.epoch.Load() != epoch {
			l.lose(p, "the scope was restarted")
		}
	}
}

// fate says why a job is gone, or "".
func (l *ledger) fate(id string) string {
	l.notice()
	return l.find(id).lost
}

// news returns the losses that the session has not been told of.
func (l *ledger) news() []string {
	l.notice()
	notes := l.notes
	l.notes = nil
	return notes
}
