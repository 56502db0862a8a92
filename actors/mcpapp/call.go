package mcpapp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/internal/mcpclient"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
)

const (
	byModel = messages.AppCaller_APP_CALLER_UNSPECIFIED
	byView  = messages.AppCaller_APP_CALLER_VIEW
	byUser  = messages.AppCaller_APP_CALLER_USER
)

func (s *server) call(ctx context.Context, call *messages.AppToolCall) (*messages.AppToolResult, error) {
	tool, err := s.permitted(call)
	if err != nil {
		return nil, err
	}
	terms := termsOf(ctx)
	arguments, err := argumentsOf(call, terms.maxBodyBytes)
	if err != nil {
		return nil, err
	}
	if call.GetCaller() != byModel && tool.GetDestructive() && !call.GetApproved() {
		return nil, messages.AppApprovalNeeded.Errorf("the tool %q of %s may overwrite or delete", tool.GetName(), s.Name)
	}
	session := cmp.Or(call.GetSessionId(), terms.caller.GetSessionId())
	defer s.callers.add(ctx, session)()

	result, err := s.client.CallTool(ctx, tool.GetName(), arguments, s.meta(call, session, cmp.Or(call.GetWorkspace(), terms.caller.GetWorkspace())))
	if _, undelivered := errors.AsType[mcpclient.Undelivered](err); !undelivered && !tool.GetReadOnly() {
		supervisor.ForbidReplay(ctx)
	}
	if err != nil {
		return nil, err
	}
	return readResult(tool, result)
}

// permitted answers alike for a tool that is hidden from the caller and one that does not exist.
func (s *server) permitted(call *messages.AppToolCall) (*messages.AppTool, error) {
	tools := s.tools.Load()
	tool := tools.byPublicName[call.GetName()]
	allowed, whom := (*messages.AppTool).GetForModel, "the model"
	switch call.GetCaller() {
	case byView:
		tool = tools.byName[call.GetName()]
		allowed, whom = (*messages.AppTool).GetForViews, "its Views"
	case byUser:
		allowed, whom = func(t *messages.AppTool) bool { return t.GetViewUri() != "" }, "opening a View"
	}
	if allowed(tool) {
		return tool, nil
	}
	var others []string
	for _, other := range tools.all {
		if allowed(other) && call.GetCaller() != byView {
			others = append(others, other.GetPublicName())
		} else if allowed(other) {
			others = append(others, other.GetName())
		}
	}
	return nil, messages.AppNoTool.Errorf("%s has no tool %.80q for %s; it has %.2000s", s.Name, call.GetName(), whom, cmp.Or(strings.Join(others, ", "), "none"))
}

func argumentsOf(call *messages.AppToolCall, maxBodyBytes int) (json.RawMessage, error) {
	arguments := bytes.TrimSpace(call.GetArguments())
	switch {
	case len(arguments) == 0 || string(arguments) == "null":
		return json.RawMessage("{}"), nil
	case call.GetCaller() != byModel && len(arguments) > maxBodyBytes:
		return nil, messages.AppTooLarge.Errorf("the arguments have %d bytes, and maxBodyBytes is %d; send less, or raise it", len(arguments), maxBodyBytes)
	case !json.Valid(arguments):
		return nil, messages.InvalidArgument.Errorf("the arguments are not JSON: %v", json.Unmarshal(arguments, new(any)))
	case arguments[0] != '{':
		return nil, messages.InvalidArgument.Errorf(`the arguments must be a JSON object, such as {"name": "value"}`)
	}
	return arguments, nil
}

// meta tells a remote server nothing.
func (s *server) meta(call *messages.AppToolCall, session, workspace string) mcp.Meta {
	if s.URL != "" || session == "" {
		return nil
	}
	type identity struct {
		SessionID  string `json:"sessionId"`
		Generation string `json:"connectionGeneration"`
	}
	meta := mcp.Meta{"ai.deepseek.dsh/session": identity{session, s.generation}}
	if s.ForwardWorkspace && call.GetCaller() == byModel && workspace != "" {
		meta["ai.deepseek.dsh/workspace"] = map[string]string{"cwd": workspace}
	}
	return meta
}

// block is one item of content.
type block struct {
	Type, Text, MimeType, URI string
	Resource                  resource
}

func (b block) text() (string, bool) {
	if b.Type == "resource" && b.Resource.Text != nil {
		return fmt.Sprintf("[%s]\n%s", b.Resource.URI, *b.Resource.Text), true
	}
	return b.Text, b.Type == "text"
}

func readResult(tool *messages.AppTool, result json.RawMessage) (*messages.AppToolResult, error) {
	if !utf8.Valid(result) {
		result = json.RawMessage(validText(string(result)))
	}
	var r struct {
		Content           []json.RawMessage
		StructuredContent json.RawMessage
		IsError           bool
	}
	if err := json.Unmarshal(result, &r); err != nil {
		return nil, malformed(err)
	}
	if !bytes.HasPrefix(result, []byte("{")) {
		return nil, malformed(errors.New("the result is no object"))
	}
	reply := &messages.AppToolResult{Tool: tool, Result: result, Failed: r.IsError}
	if tool.GetViewUri() == "" {
		reply.Structured = r.StructuredContent
	}
	texts := make([]string, len(r.Content))
	for i, item := range r.Content {
		texts[i] = blockText(item)
	}
	reply.Text = cmp.Or(strings.Join(texts, "\n"), string(reply.GetStructured()), "(the tool returned no text)")
	return reply, nil
}

// blockText names what it cannot show, so that the model knows of it.
func blockText(item json.RawMessage) string {
	var b block
	_ = json.Unmarshal(item, &b) // a field of an unknown shape costs only itself
	if text, isText := b.text(); isText {
		return text
	}
	about := strings.Fields(strings.Join([]string{b.Type, b.MimeType, b.URI, b.Resource.MimeType, b.Resource.URI}, " "))
	return fmt.Sprintf("[%.500s: not text]", cmp.Or(strings.Join(about, " "), "content"))
}
