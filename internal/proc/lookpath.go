package proc

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// LookPath finds the executable name in dirs, or at name itself if that is
// absolute. It never looks in the current folder, so relative dirs are passed
// over. On Windows the endings in PATHEXT are tried.
func LookPath(name string, dirs []string) (string, bool) {
	if runtime.GOOS == "windows" {
		return find(windowsNames(name, os.Getenv("PATHEXT")), dirs)
	}
	return find([]string{name}, dirs)
}

func find(names, dirs []string) (string, bool) {
	if len(names) > 0 && filepath.IsAbs(names[0]) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if !filepath.IsAbs(path) {
				continue
			}
			if found, err := exec.LookPath(path); err == nil && found == path {
				return path, true
			}
		}
	}
	return "", false
}

// startable lists the endings that Start can run. PATHEXT also has some, like
// .js, that only the Windows shell can open.
var startable = []string{".com", ".exe", ".bat", ".cmd"}

// windowsNames lists the files that a command may mean, best first. The bare
// name is not one: npm leaves a script for sh under it, beside name.cmd.
func windowsNames(name, pathext string) []string {
	if slices.Contains(startable, strings.ToLower(filepath.Ext(name))) {
		return []string{name}
	}
	var names []string
	for ext := range strings.SplitSeq(cmp.Or(strings.ToLower(pathext), strings.Join(startable, ";")), ";") {
		if slices.Contains(startable, ext) {
			names = append(names, name+ext)
		}
	}
	return names
}
