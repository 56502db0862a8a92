package proc

import (
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestBatchArgumentsAreQuotedAsText(t *testing.T) {
	for arg, want := range map[string]string{
		`--stdio`:  `--stdio`,
		``:         `""`,
		`a b`:      `"a b"`,
		`a&b|c^d`:  `"a&b|c^d"`,
		`k=v`:      `"k=v"`,
		`"&calc&"`: `"""&calc&"""`,
		`a\"b`:     `"a\\""b"`,
		`C:\a b\`:  `"C:\a b\\"`,
		`%PATH%`:   `"%%cd:~,%PATH%%cd:~,%"`,
		`日本`:       `"日本"`,
	} {
		got, err := batchCommandLine(`C:\R&D\x.cmd`, []string{arg})
		if want := `cmd.exe /d /e:on /v:off /s /c ""C:\R&D\x.cmd" ` + want + `"`; got != want || err != nil {
			t.Errorf("%q gives %s, %v; want %s", arg, got, err, want)
		}
	}
}

func TestBatchRefusesWhatCannotBeQuoted(t *testing.T) {
	for _, arg := range []string{"a\nb", "a\rb", "a\x00b", strings.Repeat("x", maxBatchLine)} {
		if _, err := batchCommandLine(`C:\x.cmd`, []string{arg}); messages.CodeOf(err) != messages.InvalidArgument {
			t.Errorf("%.20q gives %v", arg, err)
		}
	}
}
