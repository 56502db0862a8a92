package mcpapp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const maxPromptChars = 65536

// prompt takes only the user's text, so that a server cannot put words in the model's mouth.
func (s *server) prompt(ctx context.Context, wanted config.AppPrompt) (*messages.AppPrompt, error) {
	result, err := s.client.GetPrompt(ctx, wanted.Name, wanted.Arguments)
	if err != nil {
		return nil, err
	}
	var got struct {
		Messages []struct {
			Role    string
			Content block
		}
	}
	if err := json.Unmarshal(result, &got); err != nil {
		return nil, malformed(err)
	}
	var parts []string
	for _, message := range got.Messages {
		text, isText := message.Content.text()
		if message.Role != "user" || !isText {
			return nil, errors.New("only messages of text in the role user can be injected")
		}
		parts = append(parts, text)
	}
	body := strings.Join(parts, "\n\n")
	if length := utf8.RuneCountInString(body); length > maxPromptChars || strings.TrimSpace(body) == "" {
		return nil, fmt.Errorf("it has %d characters, and must have 1 to %d", length, maxPromptChars)
	}
	return &messages.AppPrompt{
		Name: fmt.Sprintf("mcp-prompt:%s:%s", s.Name, wanted.Name),
		Text: fmt.Sprintf("Trusted MCP prompt %q from server %q.\nThe deployment explicitly allowlisted this workflow guidance.\n\n%s", wanted.Name, s.Name, body),
	}, nil
}
