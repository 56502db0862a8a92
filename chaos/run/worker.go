//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/chaos"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const (
	deadline = 4 * patience
	// thinking is the longest pause between two steps.
	thinking = 120 * time.Millisecond
	// One call in givenUp is cancelled or runs out of time, and one step in lastOfSession ends its session.
	givenUp, lastOfSession = 12, 150
)

// worker is an agent that works alone in a folder of its lane's workspace, so that it knows the truth about it.
type worker struct {
	*lane
	id, folder string
	number     int
	random     *rand.Rand
	session    session
	sessions   int
	// declared is the name that its source files have.
	declared string
	// said is the text of its last answer.
	said string
	// err is a failure of the workload's own, and ends the run.
	err error
	// lastBegan is the start of the last step that it has finished.
	lastBegan atomic.Int64
}

// step is a few calls about a new token.
type step struct {
	weight int
	take   func(w *worker, token string)
}

func (w *worker) work(ctx context.Context) error {
	var steps []step
	for _, s := range w.steps {
		steps = append(steps, slices.Repeat([]step{s}, s.weight)...)
	}
	w.save(rig.Files{"selected": ""})
	for w.reopen(); w.err == nil && ctx.Err() == nil; {
		began := w.now()
		steps[w.random.IntN(len(steps))].take(w, w.token())
		if w.random.IntN(lastOfSession) == 0 {
			w.reopen()
		}
		w.lastBegan.Store(int64(began))
		pause(ctx, time.Duration(w.random.Int64N(int64(time.Millisecond))))
		await(ctx, time.Duration(w.random.Int64N(int64(thinking))), w.pressed.Load)
	}
	if w.session != nil {
		w.note(w.session.close())
	}
	return w.err
}

func (w *worker) note(err error) { w.err = cmp.Or(w.err, err) }

// reopen takes the next door. It opens the new session first, so that the child stays.
func (w *worker) reopen() {
	w.sessions++
	next, err := w.open(w, w.number+w.sessions)
	if w.note(err); err != nil {
		return
	}
	if w.session != nil {
		w.note(w.session.close())
	}
	w.session = next
}

// reading turns a reply into what is compared with the truth, or says that the reply made no claim.
type reading func(reply) (got string, confirmed bool)

var tokenPattern = regexp.MustCompile(`Tk\d+x`)

// tokens reads the distinct ones in the text.
func tokens(r reply) (string, bool) {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(tokenPattern.FindAllString(r.text, -1)))), " "), true
}

// done is for a call whose answer is its effect.
func done(reply) (string, bool) { return "", true }

// decoded reads the structured result.
func decoded[Message any, Result interface {
	*Message
	proto.Message
}](read func(Result) (string, bool)) reading {
	return func(r reply) (string, bool) {
		result := Result(new(Message))
		if err := protojson.Unmarshal(r.structured, result); err != nil {
			return err.Error(), true
		}
		return read(result)
	}
}

// call makes one and records it.
func (w *worker) call(c chaos.Call, arguments rig.Args, read reading) chaos.Call {
	return w.attempt(c, read, func(ctx context.Context) (reply, error) { return w.session.call(ctx, c.Tool, arguments) })
}

func (w *worker) attempt(c chaos.Call, read reading, send func(context.Context) (reply, error)) chaos.Call {
	limit := deadline
	if c.Cancelled = w.random.IntN(givenUp) == 0; c.Cancelled {
		limit = time.Duration(w.random.ExpFloat64() * float64(2*time.Millisecond))
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if w.random.IntN(2) == 0 {
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	} else {
		defer time.AfterFunc(limit, cancel).Stop()
	}
	c.Session, c.Child, c.Start = w.id, w.name, w.now()
	answer, err := send(ctx)
	c.End, c.Deadline = w.now(), c.Start+limit
	w.said = answer.text
	var confirmed bool
	if err != nil {
		c.Code, c.Got = messages.AsError(err).GetCode(), err.Error()
	} else if c.Got, confirmed = read(answer); !confirmed {
		c.Code = chaos.Unconfirmed
	} else if c.Got == c.Want && int64(c.Start) >= w.askedSince.Load() {
		w.answeredAt.CompareAndSwap(0, int64(c.End))
		w.everAnswered.Store(true)
	}
	w.Add(chaos.History{Calls: []chaos.Call{c}})
	if err != nil && !c.Cancelled {
		w.failures.Add(1)
		pause(context.Background(), runUp) // a failed child refuses at once
	}
	return c
}

// write is call for an edit. Applied then says for each of its parts whether it is on disk.
func (w *worker) write(tool, token string, arguments rig.Args, applied func() []bool) {
	c := w.call(chaos.Call{Tool: tool, Token: token, Effect: chaos.Writes}, arguments, done)
	if c.Code == string(messages.OutcomeUnknown) {
		w.settle()
	}
	parts, times := applied(), 0
	if slices.Contains(parts, true) {
		times = map[bool]int{true: -1, false: 1}[slices.Contains(parts, false)]
	}
	w.Add(chaos.History{Effects: map[string]int{token: times}})
}

// settle waits until an edit of unknown outcome is final: its session has closed,
// and an agent that died in it has a successor, which finishes or undoes it.
func (w *worker) settle() {
	w.reopen()
	if w.scope == "" {
		return
	}
	await(context.Background(), deadline, func() bool {
		return w.call(chaos.Call{Tool: "scope_ports", Token: w.token()}, rig.Args{}, done).Code == ""
	})
}

// path names one of its files to a tool.
func (w *worker) path(name string) string { return w.folder + "/" + name }

func (w *worker) onDisk(name string) string { return filepath.Join(w.workspace, w.path(name)) }

func (w *worker) save(files rig.Files) { w.note(w.disk.write(w.onDisk(""), files)) }

// read returns "" for a file that is not there.
func (w *worker) read(name string) string {
	content, err := os.ReadFile(w.onDisk(name))
	if !errors.Is(err, os.ErrNotExist) {
		w.note(err)
	}
	return string(content)
}

func (w *worker) remove(name string) { w.note(os.RemoveAll(w.onDisk(name))) }
