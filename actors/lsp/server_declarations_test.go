package lsp

import (
	"strings"
	"testing"
)

func TestNamePartsSeeThroughEachServersSpelling(t *testing.T) {
	for name, want := range map[string]string{
		"Close":                         "Close",
		"(*Server).Close":               "Server.Close",
		"(*List[T]).Push":               "List.Push",
		"ns::Server::close":             "ns.Server.close",
		"close(int, String)":            "close",
		"(get) size":                    "size",
		"impl<T> Display for Matrix<T>": "Matrix",
		"impl Matrix":                   "Matrix",
		"implement":                     "implement",
		"größe":                         "größe",
	} {
		if got := strings.Join(nameParts(name), "."); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
