package agent

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestACaptureKeepsBothEndsAndCountsTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("aé日😀\n")), 0, 200, -1).Draw(t, "text")
		c := &capture{limit: rapid.IntRange(1, 300).Draw(t, "limit")}
		for rest := []byte(text); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			c.add(rest[:n])
			rest = rest[n:]
		}
		got, cut := c.take(false)
		head, tail, _ := strings.Cut(got, fmt.Sprintf("\n[… %d bytes left out …]\n", cut))
		if !utf8.ValidString(got) || !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) ||
			len(head)+len(tail)+int(cut) != len(text) || len(head)+len(tail) > c.limit || cut > 0 && len(text) <= c.limit {
			t.Fatalf("got %q with %d cut", got, cut)
		}
	})
}

func TestACharacterIsNotSplitBetweenTwoLooksAtAJob(t *testing.T) {
	c := &capture{limit: 100}
	c.add([]byte("a日")[:3])
	first, _ := c.take(true)
	c.add([]byte("a日")[3:])
	if second, _ := c.take(true); first != "a" || second != "日" {
		t.Errorf("got %q, then %q", first, second)
	}
}
