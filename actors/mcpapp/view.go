package mcpapp

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"mime"
	"slices"

	"github.com/toolkeeper-dev/toolkeeper/internal/mcpclient"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// resource is an entry of resources/list, or an item of its contents.
type resource struct {
	URI, MimeType, Blob string
	Text                *string
	Meta                struct{ UI json.RawMessage } `json:"_meta"`
}

func (r resource) isView() bool {
	kind, parameters, _ := mime.ParseMediaType(r.MimeType) // a malformed type matches nothing
	return kind == "text/html" && parameters["profile"] == "mcp-app"
}

// query shows a View only the tools that it may call.
func (s *server) query(ctx context.Context, query *messages.AppQuery) (*messages.AppReply, error) {
	if query.GetMethod() != "tools/list" {
		result, err := s.client.Query(ctx, query.GetMethod(), query.GetSubject())
		return &messages.AppReply{Result: result}, err
	}
	var definitions [][]byte
	for _, tool := range s.tools.Load().all {
		if tool.GetForViews() {
			definitions = append(definitions, tool.GetDefinition())
		}
	}
	return &messages.AppReply{Result: slices.Concat([]byte(`{"tools":[`), bytes.Join(definitions, []byte(",")), []byte("]}"))}, nil
}

func (s *server) view(ctx context.Context, publicName string) (*messages.AppView, error) {
	tool := s.tools.Load().byPublicName[publicName]
	uri := tool.GetViewUri()
	if uri == "" {
		return nil, messages.AppNoTool.Errorf("%s has no tool %.80q with a View", s.Name, publicName)
	}
	result, err := s.client.Query(ctx, "resources/read", uri)
	if err != nil {
		return nil, err
	}
	var read struct{ Contents []resource }
	if err := json.Unmarshal(result, &read); err != nil {
		return nil, malformed(err)
	}
	i := slices.IndexFunc(read.Contents, resource.isView)
	if i < 0 {
		return nil, messages.AppBadView.Errorf("%s has no content of the type %s", uri, mcpclient.ViewType)
	}
	content := read.Contents[i]
	view := &messages.AppView{Tool: tool, Settings: content.Meta.UI}
	if content.Text != nil {
		view.Html = []byte(*content.Text)
	} else if view.Html, err = base64.StdEncoding.DecodeString(content.Blob); err != nil {
		return nil, messages.AppBadView.Errorf("the blob of %s is not base64: %v", uri, err)
	}
	if size, limit := len(view.GetHtml()), termsOf(ctx).maxBodyBytes; size > limit {
		return nil, messages.AppTooLarge.Errorf("%s has %d bytes, and maxBodyBytes is %d; raise it", uri, size, limit)
	} else if size == 0 {
		return nil, messages.AppBadView.Errorf("%s is empty", uri)
	}
	if view.GetSettings() == nil {
		view.Settings = s.listedSettings(ctx, uri)
	}
	return view, nil
}

// listedSettings are those of the resource's entry in the list, if it has one.
func (s *server) listedSettings(ctx context.Context, uri string) json.RawMessage {
	entries, _ := s.uiResources(ctx) // without them, the View gets the strictest settings
	for _, entry := range entries {
		var listed resource
		if json.Unmarshal(entry, &listed) == nil && listed.URI == uri {
			return listed.Meta.UI
		}
	}
	return nil
}
