package mcpapp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/mcpclient"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const (
	maxListPages = 100
	listTimeout  = time.Minute
	// extrasTimeout is short, because new tools are announced only with the resources and prompts.
	extrasTimeout = 10 * time.Second
)

// sync reads the server's lists and publishes them. Only the first list of tools is vital.
func (s *server) sync(ctx context.Context, link *supervisor.Link) error {
	offer := &messages.AppServer{Name: s.Name}
	report := func(what string, err error) {
		offer.Problems = append(offer.Problems, validText(fmt.Sprintf("the App server %s did not give %s: %.500v", s.Name, what, err)))
	}
	if err := s.syncTools(ctx); err != nil {
		if s.tools.Load() == nil {
			return fmt.Errorf("cannot list its tools: %w", err)
		}
		report("its tools again, so the last list stands", err)
	}
	link.Ready()
	tools := s.tools.Load()
	offer.Tools, offer.Problems = tools.all, append(offer.Problems, tools.problems...)

	extras, cancel := context.WithTimeout(ctx, extrasTimeout)
	defer cancel()
	for _, wanted := range s.prompts {
		if prompt, err := s.prompt(extras, wanted); err != nil {
			report(fmt.Sprintf("the prompt %q", wanted.Name), err)
		} else {
			offer.Prompts = append(offer.Prompts, prompt)
		}
	}
	if tools.hasViews() {
		// A View need not be listed, so nothing depends on this.
		offer.UiResources, _ = s.uiResources(extras)
	}
	if err := errors.Join(ctx.Err(), s.client.Err()); err != nil {
		return err
	}
	logger := link.Logger()
	for _, problem := range offer.GetProblems() {
		logger.Warn().Msg(problem)
	}
	s.publish(offer)
	return nil
}

func (s *server) syncTools(ctx context.Context) (err error) {
	var entries []json.RawMessage
	if s.client.Capabilities().Tools != nil {
		ctx, cancel := context.WithTimeout(ctx, listTimeout)
		defer cancel()
		if entries, err = s.list(ctx, "tools"); err != nil {
			return err
		}
	}
	s.tools.Store(newToolSet(s.settings, entries))
	return nil
}

func (s *server) uiResources(ctx context.Context) (all [][]byte, _ error) {
	if s.client.Capabilities().Resources == nil {
		return nil, nil
	}
	entries, err := s.list(ctx, "resources")
	for _, entry := range entries {
		var r resource
		if json.Unmarshal(entry, &r) == nil && strings.HasPrefix(r.URI, viewScheme) {
			all = append(all, entry)
		}
	}
	return all, err
}

// list returns the entries of every page.
func (s *server) list(ctx context.Context, what string) (all []json.RawMessage, _ error) {
	cursor := ""
	for range maxListPages {
		result, err := s.client.Query(ctx, what+"/list", cursor)
		if err != nil {
			return nil, err
		}
		var page struct {
			Tools, Resources []json.RawMessage
			NextCursor       string
		}
		if err := json.Unmarshal(result, &page); err != nil {
			return nil, malformed(err)
		}
		all = append(append(all, page.Tools...), page.Resources...)
		if cursor = page.NextCursor; cursor == "" {
			return all, nil
		}
	}
	return nil, &mcpclient.Refusal{Message: fmt.Sprintf("its list has more than %d pages", maxListPages)}
}

// malformed words a decoding error without our own types.
func malformed(err error) error {
	if mismatch, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		err = fmt.Errorf("%s must not be a JSON %s", cmp.Or(mismatch.Field, "it"), mismatch.Value)
	}
	return &mcpclient.Refusal{Message: "malformed JSON-RPC: " + err.Error()}
}
