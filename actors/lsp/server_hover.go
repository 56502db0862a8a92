package lsp

import (
	"context"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// markup is any of the forms of a hover's contents.
type markup string

func (m *markup) UnmarshalJSON(data []byte) error {
	var parts []markup
	var code struct {
		Language string `json:"language"`
		Value    string `json:"value"`
	}
	switch {
	case data[0] == '[':
		err := lspwire.Unmarshal(data, &parts)
		for _, part := range parts {
			*m += part + "\n\n"
		}
		return err
	case lspwire.Unmarshal(data, &code) == nil && code.Language != "":
		*m = markup("```" + code.Language + "\n" + code.Value + "\n```")
		return nil
	}
	return lspwire.Unmarshal(data, (*lspclient.Text)(m))
}

func (c call) hover(ctx context.Context, request *messages.HoverRequest) (*messages.HoverResult, error) {
	at, err := c.find(ctx, request, protocol.MethodTextDocumentHover, "describe symbols")
	if err != nil {
		return nil, err
	}
	var hover struct {
		Contents markup `json:"contents"`
	}
	if err := at.explain(c.client.Request(ctx, protocol.MethodTextDocumentHover, at.params(), &hover)); err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(hover.Contents))
	return &messages.HoverResult{Subject: at.subject(text != ""), Text: text}, nil
}
