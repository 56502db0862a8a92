package ide

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// secret reports whether a file may hold secrets, under its own name or that of
// what it links to. A pattern matches the end of a path, in any case.
func (p *place) secret(patterns []string, own string) bool {
	for _, name := range []string{own, p.real(own)} {
		name, secret := strings.ToLower(strings.Join(p.names(name), "/")), false
		for _, pattern := range patterns {
			pattern, exempt := strings.CutPrefix(strings.ToLower(filepath.ToSlash(pattern)), "!")
			if strings.HasSuffix(pattern, "/") {
				pattern += "**" // a folder, as in .gitignore
			}
			if doublestar.MatchUnvalidated("**/"+strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/"), name) {
				secret = !exempt
			}
		}
		if secret {
			return true
		}
	}
	return false
}
