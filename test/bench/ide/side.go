package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/test/harness"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

const patience = time.Minute

// side is a running harness with one session, and a lock folder and workspace of its own.
type side struct {
	setup
	lockDir, workspace string

	process  *exec.Cmd
	url      string
	session  string
	requests <-chan *harness.Request
	hooks    chan time.Duration
}

// setup is what a side runs.
type setup struct {
	name string
	// source is the plugin, if it has one.
	source string
	// blind says that its row is off, which makes it a floor.
	blind bool
}

func startSide(with setup, dir string, model *harness.Model) (*side, error) {
	s := &side{setup: with, lockDir: filepath.Join(dir, "locks"), workspace: filepath.Join(dir, "w"), hooks: make(chan time.Duration, 1)}
	profile := &harness.Profile{Home: dir, Name: "web", Model: model}
	if err := errors.Join(os.MkdirAll(s.lockDir, 0o700), os.MkdirAll(s.workspace, 0o755)); err != nil {
		return nil, err
	}
	if s.source != "" {
		if err := profile.Add(s.source); err != nil {
			return nil, err
		}
	}
	// The harness skips the rows that a side does not have.
	patch := fmt.Sprintf("- {id: lsp, disabled: true}\n- {id: ide-context, disabled: %t, config: {lockDir: %q}}\n- insert: [{id: probe, name: %q}]\n",
		s.blind, s.lockDir, filepath.Join(rig.Checkout(), "plugin", "test", "turn_probe.ts"))
	if err := (rig.Files{"bench.yml": patch}).Write(dir); err != nil {
		return nil, err
	}

	s.process = profile.Command("web", "--patch", filepath.Join(dir, "bench.yml"), "--no-open", "--port", "0")
	printed, err := s.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.process.Stderr = s.process.Stdout
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	lines, address := bufio.NewScanner(printed), regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for s.url == "" && lines.Scan() {
		s.url = address.FindString(lines.Text())
	}
	go func() {
		for lines.Scan() {
			var microseconds time.Duration
			if _, err := fmt.Sscanf(lines.Text(), "probe %d", &microseconds); err == nil {
				s.hooks <- microseconds * time.Microsecond
			}
		}
	}()
	var created struct{ SessionID string }
	err = s.api("session.create", rig.Args{"cwd": s.workspace}, &created)
	s.session, s.requests = created.SessionID, model.Expect(s.name)
	return s, err
}

func (s *side) stop() {
	_ = s.process.Process.Signal(os.Interrupt)
	_ = s.process.Wait()
}

func (s *side) api(method string, payload rig.Args, value any) error {
	body, _ := json.Marshal(rig.Args{"type": "client-request", "rpcId": fmt.Sprint(time.Now().UnixNano()), "method": method, "payload": payload})
	response, err := http.Post(s.url+"/api/"+method, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply struct {
		Result struct {
			OK           bool
			Value, Error any
		}
	}
	reply.Result.Value = value
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || !reply.Result.OK {
		return errors.Join(err, fmt.Errorf("%s: %v", method, reply.Result.Error))
	}
	return nil
}

// turn is one turn as the model saw it.
type turn struct {
	text    string
	arrived time.Time
	// hooks is how long it was held up.
	hooks time.Duration
}

func (s *side) turn() (t turn, err error) {
	if err := s.api("session.prompt", rig.Args{"sessionId": s.session, "mode": "queue", "content": []any{rig.Args{"type": "text", "text": s.name}}}, nil); err != nil {
		return t, err
	}
	select {
	case request := <-s.requests:
		t.text, t.arrived = request.Text("user"), time.Now()
		request.Say("Done")
		t.hooks = <-s.hooks
		return t, nil
	case <-time.After(patience):
		return t, fmt.Errorf("%s: the model got no request", s.name)
	}
}

// await takes turns until the model has been told something, and counts those in which it had not.
func (s *side) await(news string, since time.Time) (took time.Duration, missed int, err error) {
	for ; time.Since(since) < patience; missed++ {
		t, err := s.turn()
		if err != nil || strings.Contains(t.text, news) {
			return t.arrived.Sub(since), missed, err
		}
		time.Sleep(50 * time.Millisecond) // so that a side that polls does not grow a long history
	}
	return 0, missed, fmt.Errorf("%s: the model never heard of %s", s.name, news)
}
