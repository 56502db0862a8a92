package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"

	"github.com/toolkeeper-dev/toolkeeper/internal/tools"
)

const eraseLine = "\r\x1b[K"

// stream is stdout or stderr. Write is safe for any text; only printStyled and
// the progress line send escape sequences.
type stream struct {
	out io.Writer
	// terminal means that a person is looking, and ansi that it obeys escape sequences.
	terminal, ansi, colour bool
	width                  func() int

	mu sync.Mutex
	// status is true while the progress line is on the screen, and midLine
	// while the last write has not ended its line.
	status, midLine bool
}

func newStream(file *os.File) *stream {
	fd := int(file.Fd())
	s := &stream{out: file, terminal: term.IsTerminal(fd)}
	s.ansi = s.terminal && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	s.colour = s.ansi && os.Getenv("NO_COLOR") == ""
	s.width = func() int {
		if columns, _, err := term.GetSize(fd); err == nil && columns > 0 {
			return columns
		}
		return 80
	}
	return s
}

// Write escapes control characters on a terminal.
func (s *stream) Write(p []byte) (int, error) {
	shown := p
	if s.terminal {
		shown = []byte(visible(strings.ReplaceAll(string(p), "\r\n", "\n")))
	}
	if err := s.write(shown); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *stream) write(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status {
		s.status, p = false, append([]byte(eraseLine), p...)
	}
	s.midLine = p[len(p)-1] != '\n'
	_, err := s.out.Write(p)
	return err
}

// setStatus replaces the progress line; "" erases it.
func (s *stream) setStatus(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine || line == "" && !s.status {
		return
	}
	s.status = line != ""
	fmt.Fprint(s.out, eraseLine, line)
}

// printStyled prints text that was rendered with this stream's style, which has escaped it.
func (s *stream) printStyled(text string) error { return s.write([]byte(text + "\n")) }

// printJSON prints one line for a program, and indents for a person.
func (s *stream) printJSON(data []byte) error {
	if s.terminal {
		var indented bytes.Buffer
		if err := json.Indent(&indented, data, "", "  "); err != nil {
			return err
		}
		data = indented.Bytes()
	}
	_, err := fmt.Fprintf(s, "%s\n", data)
	return err
}

// complain prints err, after what it is about if that is not "".
func (s *stream) complain(about string, err error) {
	text := err.Error()
	if about != "" {
		separator := ": "
		if _, several := err.(interface{ Unwrap() []error }); several && strings.Contains(text, "\n") {
			separator = ":\n"
		}
		text = about + separator + text
	}
	if s.terminal {
		text = s.paint(tools.Error, visible(text))
	}
	_ = s.printStyled(text) // there is nowhere left to report a broken stderr
}

var colours = map[tools.Role]string{
	tools.Heading: "1",
	tools.Faint:   "2",
	tools.Good:    "32",
	tools.Error:   "31",
	tools.Warning: "33",
	tools.Note:    "36",
	tools.Added:   "32",
	tools.Removed: "31",
}

func (s *stream) paint(role tools.Role, text string) string {
	if !s.colour || text == "" || role == tools.Plain {
		return text
	}
	return "\x1b[" + colours[role] + "m" + text + "\x1b[0m"
}

// visible escapes what a terminal would obey, but for tabs and line feeds, and
// replaces bytes that are not UTF-8. The escapes are JSON's, so JSON stays valid.
func visible(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		if unicode.IsControl(r) && r != '\t' && r != '\n' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
