package proc

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// ring keeps the last size bytes written to it, in at most twice that space.
type ring struct {
	size int
	mu   sync.Mutex
	buf  []byte
}

func (r *ring) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := last(b, r.size)
	if len(r.buf)+len(kept) > 2*r.size {
		r.buf = append(r.buf[:0], last(r.buf, r.size-len(kept))...)
	}
	r.buf = append(r.buf, kept...)
	return len(b), nil
}

func (r *ring) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	tail := last(r.buf, r.size)
	// A full ring may begin in the middle of a character.
	for len(tail) > max(r.size-utf8.UTFMax+1, 0) && !utf8.RuneStart(tail[0]) {
		tail = tail[1:]
	}
	return strings.ToValidUTF8(string(tail), "\uFFFD")
}

func last(b []byte, n int) []byte { return b[max(len(b)-n, 0):] }
