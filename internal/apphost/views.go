package apphost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
	"unique"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const (
	maxContextChars = 16384
	maxSubjectBytes = 8192
)

// grant is what a View's token stands for. Nothing that a View says can change it.
type grant struct {
	View
	server string
}

func (h *Host) answer(ctx context.Context, origin string, request proto.Message) (proto.Message, error) {
	switch r := request.(type) {
	case *messages.OpenViewRequest:
		return h.open(ctx, origin, r)
	case *messages.ViewRequest:
		return reply(h.relay(ctx, r))
	case *messages.RunAppRequest:
		call := &messages.AppToolCall{Caller: messages.AppCaller_APP_CALLER_USER, Name: r.GetPublicName(), Arguments: []byte(r.GetArgumentsJson())}
		return reply(h.call(ctx, View{}, call, r.GetConsent()))
	}
	return nil, messages.InvalidArgument.Errorf("a page cannot ask for a %s; reload it", proto.MessageName(request))
}

func reply(result []byte, err error) (*messages.ViewReply, error) {
	return &messages.ViewReply{ResultJson: strings.ToValidUTF8(string(result), "\uFFFD")}, err
}

func (h *Host) open(ctx context.Context, origin string, request *messages.OpenViewRequest) (*messages.OpenedView, error) {
	view, err := messages.Expect[*messages.AppView](h.options.Handle(ctx, &messages.AppViewRequest{PublicName: request.GetPublicName()}))
	if err != nil {
		return nil, err
	}
	tool := view.GetTool()
	d := &document{html: unique.Make(string(view.GetHtml())), pageOrigin: origin}
	if d.settings, err = readSettings(view.GetSettings(), origin); err != nil {
		return nil, messages.AppBadView.Errorf("%s cannot be shown, as %v", tool.GetViewUri(), err)
	}
	d.proxyOrigin, d.viewOrigin = h.originsOf(tool.GetServer())
	inForce, err := json.Marshal(d.settings)
	return &messages.OpenedView{
		Token: h.views.add(&grant{View{request.GetSessionId(), request.GetInstance(), tool.GetPublicName()}, tool.GetServer()}),
		Url:   d.proxyOrigin + "/" + h.documents.add(d), Allow: d.settings.allow(), SettingsJson: string(inForce),
	}, err
}

// params are the members of a View's request that are passed on. Its _meta is
// not among them, so it cannot pose as the host.
type params struct {
	Name, URI, Cursor            string
	Arguments, StructuredContent json.RawMessage
	Content                      []struct{ Type, Text string }
}

func (h *Host) relay(ctx context.Context, request *messages.ViewRequest) ([]byte, error) {
	g, known := h.views.get(request.GetToken())
	if !known {
		return nil, messages.AppViewExpired.Errorf("this View is not open; open it again")
	}
	var p params
	if err := json.Unmarshal([]byte(request.GetParamsJson()), &p); err != nil {
		return nil, messages.InvalidArgument.Errorf("the params of %.60s are malformed", request.GetMethod())
	}
	subject := p.Cursor
	switch request.GetMethod() {
	case "tools/call":
		call := &messages.AppToolCall{Caller: messages.AppCaller_APP_CALLER_VIEW, Server: g.server, Name: p.Name, Arguments: p.Arguments, SessionId: g.Session}
		return h.call(ctx, g.View, call, request.GetConsent())
	case "ui/update-model-context":
		return []byte("{}"), h.inform(ctx, g.View, p)
	case "resources/read":
		subject = p.URI
	}
	if len(subject) > maxSubjectBytes {
		return nil, messages.AppTooLarge.Errorf("a URI or cursor may have %d bytes", maxSubjectBytes)
	}
	got, err := messages.Expect[*messages.AppReply](h.options.Handle(ctx, &messages.AppQuery{Server: g.server, Method: request.GetMethod(), Subject: subject}))
	return got.GetResult(), err
}

func (h *Host) call(ctx context.Context, view View, call *messages.AppToolCall, consent messages.Consent) ([]byte, error) {
	result, err := messages.Expect[*messages.AppToolResult](h.options.Handle(ctx, call))
	if messages.CodeOf(err) != messages.AppApprovalNeeded {
		return result.GetResult(), err
	}
	reason := fmt.Sprintf("An App wants to run a tool, and %s. Its arguments: %s", messages.AsError(err).GetMessage(), excerpt(call.GetArguments()))
	verdict := AskInPage
	if h.options.Approve != nil {
		if verdict, err = h.options.Approve(ctx, view, call.GetName(), reason); err != nil {
			return nil, err
		}
	}
	switch {
	case verdict == Denied:
		return nil, messages.AppDenied.Errorf("the call of %s was not approved", call.GetName())
	case verdict == AskInPage && consent != messages.Consent_CONSENT_GIVEN:
		return nil, messages.AppApprovalNeeded.Errorf("%s", reason)
	}
	approved := proto.CloneOf(call)
	approved.Approved = true
	result, err = messages.Expect[*messages.AppToolResult](h.options.Handle(ctx, approved))
	return result.GetResult(), err
}

// excerpt says when the user is not shown all that they are asked to approve.
func excerpt(arguments []byte) string {
	const shown = 2000
	if more := utf8.RuneCount(arguments) - shown; more > 0 {
		return fmt.Sprintf("%.*s… (and %d more characters)", shown, arguments, more)
	}
	return cmp.Or(string(arguments), "none")
}

func (h *Host) inform(ctx context.Context, view View, p params) error {
	if h.options.Inform == nil {
		return messages.AppDenied.Errorf("this page has no model to tell")
	}
	var parts []string
	for _, block := range p.Content {
		if block.Type != "text" {
			return messages.InvalidArgument.Errorf("the model's context takes only text, and no %.40q", block.Type)
		}
		parts = append(parts, block.Text)
	}
	if p.StructuredContent != nil {
		parts = append(parts, string(p.StructuredContent))
	}
	text := strings.TrimSpace(strings.Join(parts, "\n"))
	if length := utf8.RuneCountInString(text); length > maxContextChars {
		return messages.AppTooLarge.Errorf("the context has %d characters, and the limit is %d", length, maxContextChars)
	}
	return h.options.Inform(ctx, view, text)
}
