package pluginhost

import (
	"testing"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestABlockIsAddedOnlyForNews(t *testing.T) {
	const withA, withB = "ide: Neovim\nopened files (1):\n- /a", "ide: Neovim\nopened files (1):\n- /b"
	open, now := &messages.IdeContextResult{Ide: "Neovim", OpenFiles: []string{"/a"}}, time.UnixMilli(1_000_000)
	for name, test := range map[string]struct {
		result *messages.IdeContextResult
		last   string
		ageMs  int64
		want   string
	}{
		"the first":                 {open, "", 0, withA},
		"no change":                 {open, withA, 5000, ""},
		"a change":                  {open, withB, 1000, withA},
		"a change, too soon":        {open, withB, 999, ""},
		"a clock that was set back": {open, withB, -5, withA},
		"no IDE":                    {&messages.IdeContextResult{}, withB, 5000, ""},
		"nothing open":              {&messages.IdeContextResult{Ide: "Neovim"}, "", 0, ""},
		"nothing open any more":     {&messages.IdeContextResult{Ide: "Neovim"}, withB, 5000, "ide: Neovim"},
		"nothing known":             {&messages.IdeContextResult{Ide: "Neovim", Stale: true}, withB, 5000, ""},
	} {
		turn := &messages.IdeTurnRequest{Turn: 7, LastBlockUnixMs: now.UnixMilli() - test.ageMs}
		if test.last != "" {
			turn.LastBlock = "ide context (turn 1):\n" + test.last
		}
		if test.want != "" {
			test.want = "ide context (turn 7):\n" + test.want
		}
		if got := block(test.result, turn, &config.IDE{RefreshIntervalMs: 1000}, now); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
