package wsl

import "strings"

// Conf is /etc/wsl.conf or .wslconfig, as WSL reads it. That is like git's
// configuration and unlike most INI files: the first of two values counts, and a
// line that starts with a semicolon is a mistake.
type Conf struct {
	// values are by "section.key", in lower case.
	values map[string]string
	// BadLine is the number of the first line that WSL cannot read, or 0.
	BadLine int
}

var (
	sectionPattern = lazyPattern(`^\[([A-Za-z][A-Za-z0-9]*)\][ \t]*(?:#.*)?$`)
	// A value is made of plain characters, escapes and quoted runs.
	settingPattern = lazyPattern(`^([A-Za-z][A-Za-z0-9]*)[ \t]*=[ \t]*((?:[^"\\#]|\\[\\"bnt]|"(?:[^"\\]|\\[\\"bnt])*")*?)[ \t]*(?:#.*)?$`)
)

// ParseDistroConf reads /etc/wsl.conf, of which WSL ignores all that follows a bad line.
func ParseDistroConf(text string) Conf { return parseConf(text, false) }

// ParseHostConf reads .wslconfig, of which WSL ignores only the bad lines.
func ParseHostConf(raw []byte) Conf { return parseConf(decode(raw), true) }

func parseConf(text string, skipBad bool) Conf {
	c := Conf{values: map[string]string{}}
	unquote := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\b`, "\b", `\n`, "\n", `\t`, "\t", `"`, "")
	var section, continued string
	for i, line := range strings.Split(text, "\n") {
		line, continued = strings.Trim(continued+line, " \t\r"), ""
		if line == "" || line[0] == '#' {
			continue
		}
		if parts := sectionPattern().FindStringSubmatch(line); parts != nil {
			section = parts[1]
		} else if parts := settingPattern().FindStringSubmatch(line); parts != nil {
			key := strings.ToLower(section + "." + parts[1])
			if _, given := c.values[key]; !given {
				c.values[key] = unquote.Replace(parts[2])
			}
		} else if start, goesOn := strings.CutSuffix(line, `\`); goesOn {
			continued = start
		} else if c.BadLine == 0 {
			if c.BadLine = i + 1; !skipBad {
				break
			}
		}
	}
	return c
}

// Text returns the value of "section.key", or otherwise if it has none.
func (c Conf) Text(key, otherwise string) string {
	if text, given := c.values[strings.ToLower(key)]; given {
		return text
	}
	return otherwise
}

// Bool is Text for a switch.
func (c Conf) Bool(key string, otherwise bool) bool {
	switch strings.ToLower(c.Text(key, "")) {
	case "true", "1":
		return true
	case "false", "0":
		return false
	}
	return otherwise
}
