package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// Model is a chat-completions endpoint on loopback whose replies the caller gives.
type Model struct {
	*httptest.Server
	mu    sync.Mutex
	tasks map[string]chan *Request
}

// Request is what the harness sent, and waits to have answered.
type Request struct {
	Messages []struct {
		Role    string
		Content string
	}
	Tools []struct{ Function struct{ Name string } }

	reply chan map[string]any
}

// NewModel starts one, which the caller must Close.
func NewModel() *Model {
	m := &Model{tasks: map[string]chan *Request{}}
	m.Server = httptest.NewServer(m)
	return m
}

// Expect returns the requests of the session in which the user says task.
func (m *Model) Expect(task string) <-chan *Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tasks[task] = make(chan *Request, 1)
	return m.tasks[task]
}

func (m *Model) waiterFor(request *Request) chan *Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, message := range request.Messages {
		if waiter := m.tasks[message.Content]; waiter != nil {
			return waiter
		}
	}
	return nil
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := &Request{reply: make(chan map[string]any, 1)}
	if err := json.NewDecoder(r.Body).Decode(request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The harness asks for a session's title in a request that lists no tools.
	if waiter := m.waiterFor(request); waiter == nil || len(request.Tools) == 0 {
		request.Say("A scripted session")
	} else {
		waiter <- request
	}
	select {
	case choice := <-request.reply:
		chunk, _ := json.Marshal(map[string]any{"choices": []any{choice}}) // it holds only text
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
	case <-r.Context().Done():
	}
}

// Say answers with text, which ends the turn.
func (r *Request) Say(text string) {
	r.reply <- map[string]any{"finish_reason": "stop", "delta": map[string]any{"role": "assistant", "content": text}}
}

// Call answers with a call of a tool.
func (r *Request) Call(tool string, arguments map[string]any) {
	encoded, _ := json.Marshal(arguments) // the harness reports what it cannot parse
	r.reply <- map[string]any{"finish_reason": "tool_calls", "delta": map[string]any{"role": "assistant", "tool_calls": []any{
		map[string]any{
			"index": 0, "id": fmt.Sprint("call", len(r.Messages)), "type": "function",
			"function": map[string]any{"name": tool, "arguments": string(encoded)},
		},
	}}}
}

// Result returns the text of the last tool result.
func (r *Request) Result() (text string) {
	for _, message := range r.Messages {
		if message.Role == "tool" {
			text = message.Content
		}
	}
	return text
}

// Text returns all that the model was told in this role.
func (r *Request) Text(role string) string {
	var text strings.Builder
	for _, message := range r.Messages {
		if message.Role == role {
			fmt.Fprintln(&text, message.Content)
		}
	}
	return text.String()
}

// Offers reports whether the model may call this tool.
func (r *Request) Offers(name string) bool {
	for _, tool := range r.Tools {
		if tool.Function.Name == name {
			return true
		}
	}
	return false
}
