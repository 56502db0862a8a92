package config

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	backslashRemedy = `in double quotes, write each \ of a Windows path as \\ or /`
	noBreakSpace    = "has a no-break space, as text from a web page may; type a plain one"
)

// asYAML respells valid JSON, line for line. The parser knows neither \/ nor surrogate pairs, nor a line of tabs.
func asYAML(data []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		return data
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\t`).ReplaceAllFunc(data, func(token []byte) []byte {
		var text string
		if json.Unmarshal(token, &text) != nil {
			return []byte(" ")
		} else if !utf8.Valid(token) {
			return token // for the parser to name
		}
		return strconv.AppendQuote(nil, text)
	})
}

// syntaxMistake puts the parser's message in our form, and names a common slip if
// there is one near. It quotes nothing, since a line may hold a secret.
func syntaxMistake(name string, data []byte, err error) error {
	m := mistake{file: name, problem: strings.TrimPrefix(err.Error(), "yaml: ")}
	if parts := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(m.problem); parts != nil {
		m.line, _ = strconv.Atoi(parts[1])
		m.problem = parts[2]
	}
	number := 0
	for line := range strings.Lines(string(data)) {
		// The parser may name a line before the slip, or the one after it. It reads on far past a //.
		if number++; number >= m.line-1 || isSlashComment(line) {
			if slip := slipIn(line, m.problem); slip != "" {
				return mistake{file: name, line: number, problem: slip}
			}
		}
	}
	if strings.Contains(m.problem, "escape") || strings.Contains(m.problem, "hexdecimal") {
		m.problem += "; " + backslashRemedy
	}
	m.problem = "not valid YAML or JSON: " + m.problem
	return m
}

// slipIn returns what in a line would make the parser complain so, or "".
func slipIn(line, complaint string) string {
	about := func(words string) bool { return strings.Contains(complaint, words) }
	start := strings.TrimLeft(line, " \uFEFF")
	switch {
	case about("UTF-8") && !utf8.ValidString(line):
		return "not valid UTF-8; save the file as that"
	case (about("tab character") || about("cannot start any token")) && strings.HasPrefix(start, "\t"):
		return "indented with a tab, which YAML forbids; use spaces"
	case about("cannot start any token") && strings.HasPrefix(start, "```"):
		return "a Markdown fence was pasted in; remove the lines of ```"
	case !about("mapping values") && !about("expected"):
	case isSlashComment(line):
		return "// starts no comment in YAML or JSON; use #"
	case strings.Contains(line, ":\u00a0") || strings.HasPrefix(start, "\u00a0"):
		return noBreakSpace
	case about("mapping values") && regexp.MustCompile(`^\w+:[^\s/\\]`).MatchString(start):
		return "a key's colon needs a space after it"
	}
	return ""
}

func isSlashComment(line string) bool {
	before, _, found := strings.Cut(line, "// ")
	return strings.HasPrefix(strings.TrimLeft(line, " \t\uFEFF"), "//") || found && strings.Count(before, `"`)%2 == 0 && !strings.Contains(before, "#")
}
