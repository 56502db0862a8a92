package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheLogStaysCappedAndKeepsItsEnd(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	log := &File{Path: filepath.Join(dir, "log"), MaxBytes: 40}
	if lines, err := log.Tail(3); len(lines) > 0 || err != nil {
		t.Fatal(lines, err)
	}
	for n := range 101 {
		if _, err := fmt.Fprintf(log, "%03d\n", n); err != nil {
			t.Fatal(err)
		}
	}
	if lines, err := log.Tail(3); !slices.Equal(lines, []string{"098\n", "099\n", "100\n"}) {
		t.Error(lines, err)
	}
	files, _ := os.ReadDir(dir)
	if all, _ := log.Tail(1000); len(files) != 2 || len(all) != 11 {
		t.Errorf("%d files hold %d lines", len(files), len(all))
	}
}
