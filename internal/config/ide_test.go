package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheIDERowExpandsTheHomeAndKeepsTheBuiltInSecrets(t *testing.T) {
	c := Default()
	if err := c.ReadRow(IDERow, []byte(`{"lockDir": "~/locks/", "refreshIntervalMs": 0, "pollIntervalMs": 100, "secretFiles": ["!a.pem"]}`)); err != nil {
		t.Fatal(err)
	}
	home, _ := os.UserHomeDir()
	if c.IDE.LockDir != filepath.Join(home, "locks") || c.IDE.PollIntervalMs != 100 {
		t.Errorf("got %+v", c.IDE)
	}
	if !slices.Equal(c.IDE.SecretFiles, slices.Concat(Default().IDE.SecretFiles, []string{"!a.pem"})) {
		t.Errorf("the secret files are %q", c.IDE.SecretFiles)
	}
}

func TestMistakesInTheIDERowAreNamed(t *testing.T) {
	for row, want := range map[string]string{
		`{"pollIntervalMs": 0}`:       "pollIntervalMs: expected a whole number from 1",
		`{"refreshIntervalMs": -1}`:   "refreshIntervalMs: expected a whole number from 0",
		`{"refreshIntervalMs": 1.5}`:  "refreshIntervalMs: expected a whole number",
		`{"lockDir": "locks"}`:        `lockDir: "locks" is relative`,
		`{"lockdir": "/locks"}`:       "lockDir",
		`{"secretFiles": ".env"}`:     "expected a list",
		`{"secretFiles": ["[a"]}`:     "not a valid glob",
		`{"secretFiles": ["a\\b.x"]}`: "has a backslash",
	} {
		if err := Default().ReadRow(IDERow, []byte(row)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", row, err, want)
		}
	}
}
