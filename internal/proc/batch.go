package proc

import (
	"strings"
	"unicode/utf16"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxBatchLine is the longest command line that cmd.exe takes.
const maxBatchLine = 8191

// batchCommandLine returns the command line on which cmd.exe runs a .cmd or
// .bat script with args as plain text.
func batchCommandLine(script string, args []string) (string, error) {
	words := make([]string, 0, 1+len(args))
	for _, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", messages.InvalidArgument.Errorf("cmd.exe cannot pass %q to %s, because it has a line break or NUL; remove that, or name the program that the script starts", word, script)
		}
		words = append(words, quoteForBatch(word))
	}
	// No AutoRun commands, extensions on for the % escape, no !variables!, and
	// only the outer pair of quotes is stripped.
	line := `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`
	if len(utf16.Encode([]rune(line))) > maxBatchLine {
		return "", messages.InvalidArgument.Errorf("the arguments of %s pass the %d characters that cmd.exe takes; shorten them, or name the program that the script starts", script, maxBatchLine)
	}
	return line, nil
}

// quoteForBatch quotes for two readers: cmd.exe, and the C runtime of the
// program to which the script hands its arguments. Node and Python use that
// runtime; a Go program ends the quoted part at a doubled quote.
func quoteForBatch(word string) string {
	// Scripts compare %1 with bare words, so those get no quotes.
	const plain = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:\`
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	var quoted strings.Builder
	quoted.WriteByte('"')
	backslashes := 0
	for _, c := range []byte(word) {
		switch c {
		case '"':
			// A doubled quote, unlike \", leaves cmd.exe inside the quotes.
			quoted.WriteString(strings.Repeat(`\`, backslashes) + `""`)
		case '%':
			// Quotes do not stop %NAME%. An empty slice of %cd% after each % does.
			quoted.WriteString(`%%cd:~,%`)
		default:
			quoted.WriteByte(c)
		}
		if c == '\\' {
			backslashes++
		} else {
			backslashes = 0
		}
	}
	return quoted.String() + strings.Repeat(`\`, backslashes) + `"`
}
