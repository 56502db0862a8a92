package apphost

import (
	"crypto/rand"
	"sync"
)

// maxTokens bounds what pages that have gone can leave behind. One that is still there asks again.
const maxTokens = 128

// tokens gives values names that cannot be guessed. Its zero value works.
type tokens[T any] struct {
	mu     sync.Mutex
	values map[string]T
	order  []string
}

func (t *tokens[T]) add(value T) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = map[string]T{}
	}
	if len(t.order) == maxTokens {
		delete(t.values, t.order[0])
		t.order = t.order[1:]
	}
	token := rand.Text()
	t.values[token], t.order = value, append(t.order, token)
	return token
}

func (t *tokens[T]) get(token string) (T, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, found := t.values[token]
	return value, found
}
