package textfile

import (
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestDecodeReportsWhatItTookAway(t *testing.T) {
	lateNUL := strings.Repeat("x", sniffBytes) + "\x00"
	for raw, want := range map[string]File{
		"":                       {},
		"é漢😀\r\n":                {Text: "é漢😀\r\n"},
		BOM + "a":                {Text: "a", BOM: true},
		"\uFFFD\r\nb\rc\xe9\xe9": {Text: "\uFFFD\r\nb\rc\uFFFD\uFFFD", InvalidLine: 3},
		BOM + "\xff":             {Text: "\uFFFD", BOM: true, InvalidLine: 1},
		lateNUL:                  {Text: lateNUL},
	} {
		if got, err := Decode("a.go", []byte(raw)); got != want || err != nil {
			t.Errorf("Decode(%q) = %+v, %v, want %+v", raw, got, err, want)
		}
	}
}

func TestDecodeRefusesBinaryAndUTF16(t *testing.T) {
	for raw, want := range map[string]string{
		"\x7fELF\x00": "a.go is a binary file", "\xff\xfea\x00": "save it as UTF-8", "\xfe\xff\x6f\x22": "save it as UTF-8",
	} {
		_, err := Decode("a.go", []byte(raw))
		if messages.CodeOf(err) != messages.FSNotText || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q) = %v, want %q", raw, err, want)
		}
	}
}
