package agent

import (
	"fmt"
	"sync"
	"unicode/utf8"
)

// maxCaptureBytes keeps a result with two full streams inside one frame.
const maxCaptureBytes = 24 << 20

// capture keeps the start and the end of a stream: a build names its first error
// at one, and sums up at the other.
type capture struct {
	limit int

	mu         sync.Mutex
	head, tail []byte
	total      int
}

func (c *capture) add(chunk []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += len(chunk)
	room := min(max(c.limit/2-len(c.head), 0), len(chunk))
	c.head, chunk = append(c.head, chunk[:room]...), chunk[room:]
	keep := c.limit - c.limit/2
	switch {
	case len(chunk) >= keep:
		c.tail, chunk = c.tail[:0], chunk[len(chunk)-keep:]
	case len(c.tail) > 2*keep:
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-keep:])]
	}
	c.tail = append(c.tail, chunk...)
}

// take empties it. While more may come, a character that is not whole yet stays.
func (c *capture) take(more bool) (text string, cut uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	head, tail := c.head, c.tail[max(0, len(c.tail)-(c.limit-c.limit/2)):]
	if c.total > len(head)+len(tail) {
		head = head[:wholeLength(head)]
		for skipped := 1; skipped < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); skipped++ {
			tail = tail[1:]
		}
		cut = uint64(c.total - len(head) - len(tail))
		head = fmt.Appendf(head, "\n[… %d bytes left out …]\n", cut)
	}
	head = append(head, tail...)
	whole := len(head)
	if more {
		whole = wholeLength(head)
	}
	c.head, c.tail, c.total = append([]byte(nil), head[whole:]...), nil, len(head)-whole
	return string(head[:whole]), cut
}

// wholeLength leaves out the start of a character that text ends in.
func wholeLength(text []byte) int {
	for start := len(text) - 1; start >= max(0, len(text)-utf8.UTFMax); start-- {
		if utf8.RuneStart(text[start]) {
			if !utf8.FullRune(text[start:]) {
				return start
			}
			break
		}
	}
	return len(text)
}
