package proc

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func folderWith(t *testing.T, mode os.FileMode, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLookPathSearchesOnlyTheGivenFolders(t *testing.T) {
	first, second := folderWith(t, 0o755, "a.exe"), folderWith(t, 0o755, "a.exe", "b.exe")
	if err := os.Mkdir(filepath.Join(first, "b.exe"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Chdir(second)
	t.Setenv("PATH", second)
	for _, c := range []struct {
		name string
		dirs []string
		want string
	}{
		{"a.exe", []string{first, second}, filepath.Join(first, "a.exe")},
		{"b.exe", []string{first, second}, filepath.Join(second, "b.exe")},
		{"b.exe", []string{first, "", "."}, ""},
		{filepath.Join(second, "a.exe"), nil, filepath.Join(second, "a.exe")},
		{filepath.Join(second, "c.exe"), []string{second}, ""},
		{"", []string{first}, ""},
	} {
		if got, ok := LookPath(c.name, c.dirs); got != c.want || ok != (c.want != "") {
			t.Errorf("LookPath(%q, %q) = %q, %v", c.name, c.dirs, got, ok)
		}
	}
}

func TestLookPathPassesOverFilesThatCannotRun(t *testing.T) {
	if got, ok := LookPath("a", []string{folderWith(t, 0o644, "a")}); ok {
		t.Errorf("found %s", got)
	}
}

func TestWindowsTakesTheShimBesideAShellScript(t *testing.T) {
	npm, later := folderWith(t, 0o755, "vtsls", "vtsls.js", "vtsls.cmd"), folderWith(t, 0o755, "vtsls.exe")
	if got, _ := find(windowsNames("vtsls", ".COM;.EXE;.JS;.CMD"), []string{npm, later}); got != filepath.Join(npm, "vtsls.cmd") {
		t.Errorf("found %q", got)
	}
}

func TestWindowsNamesFollowPATHEXT(t *testing.T) {
	for _, c := range []struct {
		name, pathext string
		want          []string
	}{
		{"x", "", []string{"x.com", "x.exe", "x.bat", "x.cmd"}},
		{"x", ".CMD;;.VBS;.EXE", []string{"x.cmd", "x.exe"}},
		{"x.CMD", ".EXE", []string{"x.CMD"}},
		{"python3.12", ".EXE", []string{"python3.12.exe"}},
	} {
		if got := windowsNames(c.name, c.pathext); !slices.Equal(got, c.want) {
			t.Errorf("windowsNames(%q, %q) = %q", c.name, c.pathext, got)
		}
	}
}
