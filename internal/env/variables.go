package env

import (
	"runtime"
	"slices"
	"strings"
)

// Variables is a process environment, as NAME=value entries.
type Variables []string

// Get returns a variable's value, or "".
func (v Variables) Get(name string) string {
	for _, entry := range slices.Backward(v) {
		if sets(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// With returns a copy in which name has this value.
func (v Variables) With(name, value string) Variables {
	return append(v.Without(name), name+"="+value)
}

// Without returns a copy in which name is not set.
func (v Variables) Without(name string) Variables {
	return slices.DeleteFunc(slices.Clone(v), func(entry string) bool { return sets(entry, name) })
}

// Home returns the user's home folder, or "".
func (v Variables) Home() string {
	if runtime.GOOS == "windows" {
		return v.Get("USERPROFILE")
	}
	return v.Get("HOME")
}

func sets(entry, name string) bool {
	key, _, ok := strings.Cut(entry, "=")
	return ok && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name))
}
