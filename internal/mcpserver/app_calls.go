package mcpserver

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/callback"
	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// typedResults is the first version of the protocol whose results must say that they are complete.
const typedResults = "2026-07-28"

// passToApps answers for the App servers' tools, whose results the SDK's types
// would not keep whole, and adds their prompts to the instructions.
func (l *listing) passToApps(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, is := request.(*mcp.CallToolRequest); is {
			if tool, found := l.shown.Load().appTools[call.Params.Name]; found {
				return l.callApp(ctx, tool, call), nil
			}
		}
		result, err := next(ctx, method, request)
		switch r := result.(type) {
		case *mcp.InitializeResult:
			if err == nil {
				r.Instructions += l.prompts(ctx)
			}
		case *mcp.DiscoverResult:
			if err == nil {
				r.Instructions += l.prompts(ctx)
			}
		}
		return result, err
	}
}

// prompts holds up the handshake only if some are configured.
func (l *listing) prompts(ctx context.Context) string {
	if len(l.Catalog().Apps().Prompts) > 0 {
		l.refresh(ctx)
	}
	return strings.Join(append([]string{""}, l.shown.Load().prompts...), "\n\n")
}

func (l *listing) callApp(ctx context.Context, tool appTool, request *mcp.CallToolRequest) mcp.Result {
	ctx, done := l.begin(ctx, request)
	defer done()
	call := &messages.AppToolCall{Name: tool.GetPublicName(), Arguments: request.Params.Arguments}
	if tool.forViews {
		// The client has the tool's annotations, and the user to ask.
		call.Caller, call.Server, call.Name, call.Approved = messages.AppCaller_APP_CALLER_VIEW, tool.GetServer(), tool.GetName(), true
	}
	result, err := tools.CallApp(callback.With(ctx, asker(request.Session)), l.Backend, call)
	passed := &rawResult{}
	if err == nil {
		err = json.Unmarshal(result.GetResult(), &passed.members)
	}
	if err != nil {
		passed.members = map[string]json.RawMessage{"isError": json.RawMessage("true")}
		passed.members["content"], _ = json.Marshal(text(messages.AsError(err).Error())) // it is only text
	}
	if !l.showsViews.Load() {
		delete(passed.members, "_meta")
		if result.GetStructured() == nil {
			delete(passed.members, "structuredContent")
		}
	}
	if passed.members["content"] == nil {
		passed.members["content"] = json.RawMessage("[]")
	}
	if client := request.Session.InitializeParams(); client != nil && client.ProtocolVersion >= typedResults {
		passed.members["resultType"] = json.RawMessage(`"complete"`)
	}
	return passed
}

// rawResult is a server's result with each member as it was written.
type rawResult struct {
	mcp.ResultBase
	members map[string]json.RawMessage
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return json.Marshal(r.members) }

// asker puts a server's questions to the client's user, saying whose they are.
func asker(session *mcp.ServerSession) callback.Func {
	return func(ctx context.Context, request proto.Message) (proto.Message, error) {
		question, err := messages.Expect[*messages.AppQuestion](request, nil)
		if err != nil {
			return nil, err
		}
		params := &mcp.ElicitParams{}
		if err := json.Unmarshal(question.GetParams(), params); err != nil {
			return nil, err
		}
		params.Message = question.GetServer() + ": " + params.Message
		answer, err := session.Elicit(ctx, params)
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(answer)
		return &messages.AppReply{Result: encoded}, err
	}
}

func (h handler) reader(r appResource) mcp.ResourceHandler {
	return func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		ctx, done := h.whileServing(ctx)
		defer done()
		reply, err := messages.Expect[*messages.AppReply](h.Backend.Call(ctx, tools.AppLabel, &messages.AppQuery{Server: r.server, Method: "resources/read", Subject: r.uri}))
		if err != nil {
			return nil, err
		}
		var read struct{ Contents []mcp.ResourceContents }
		if err := json.Unmarshal(reply.GetResult(), &read); err != nil {
			return nil, messages.AppServerError.Errorf("%s answered with malformed contents: %v", r.server, err)
		}
		result := &mcp.ReadResourceResult{}
		for _, content := range read.Contents {
			if content.URI == r.uri {
				content.URI = r.URI
			}
			result.Contents = append(result.Contents, &content)
		}
		return result, nil
	}
}
