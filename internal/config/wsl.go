package config

import (
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// DefaultDistro is the name that stands for the one that WSL has as its default.
const DefaultDistro = "default"

// NoScope is the scope that keeps a session on this machine even if its
// workspace is in a distro's share.
const NoScope = "none"

// WSL holds the keys of the scope section that concern WSL alone.
type WSL struct {
	// Distro is a name, DefaultDistro, or "" to follow each workspace's path.
	Distro string
	// RestrictToDistro refuses other distros' folders while Distro is set.
	RestrictToDistro bool
	// Path is wsl.exe: a name to look up, or an absolute path.
	Path string
	// HostCwd is the Windows folder in which wsl.exe starts; "" is %SystemRoot%.
	HostCwd string

	MaskWindowsDrive bool
	// InteropVisibility is "visible", "masked", "disabled", or "" if it was not given.
	InteropVisibility string

	Preflight Preflight

	// Ineffective says, by key, why a setting that was given changes nothing here.
	Ineffective map[string]string
}

// Preflight is the harness's wsl-preflight row.
type Preflight struct {
	// Startup checks a distro as soon as the plugin is loaded, if it is running.
	Startup bool
	// Distro is that one, as in WSL. With "", it is the one that WSL.Distro gives.
	Distro string
	// Silent keeps a blocked verdict from the model.
	Silent bool
}

func defaultWSL() WSL {
	return WSL{RestrictToDistro: true, Path: "wsl.exe", Preflight: Preflight{Startup: true}}
}

func wslKeys(w *WSL) keys {
	return keys{
		"distro":            func(v value) { w.Distro = distroSetting(v) },
		"restrictToDistro":  func(v value) { w.RestrictToDistro = v.boolean() },
		"maskWindowsDrive":  func(v value) { w.MaskWindowsDrive = v.boolean() },
		"interopVisibility": func(v value) { w.InteropVisibility = v.choice("visible", "masked", "disabled") },
		"wslPath": func(v value) {
			if v.text() != "" {
				w.Path = command(v)
			}
		},
		"hostCwd": func(v value) { w.HostCwd = hostCwd(v) },

		"agent": func(v value) {
			if !v.boolean() {
				w.ineffective(v, "every command runs through the resident agent; sessionSandbox: false gives each its own sandbox")
			}
		},
		"agentBackend": func(v value) {
			if v.choice("auto", "native", "shell") == "shell" {
				w.ineffective(v, "the agent is one static program, with no shell script to fall back on")
			}
		},
		"maxSpillBytes": func(v value) {
			w.ineffective(v, "output past maxOutputBytes is cut, and is not written to a file")
		},
		"substrate": func(v value) {
			if strings.EqualFold(v.text(), "share") {
				v.fail("share is refused, since no sandbox holds a write through the Windows share; remove this key")
			} else {
				v.choice("agent")
			}
		},
	}
}

func readPreflight(v value, w *WSL) {
	v.fields(keys{
		"distro":  func(v value) { w.Preflight.Distro = distroSetting(v) },
		"startup": func(v value) { w.Preflight.Startup = v.boolean() },
		"sandbox": func(v value) { w.Preflight.Silent = !v.boolean() },
		"wslPath": wslKeys(w)["wslPath"],
		// The preflight judges by the scope's own sessionSandbox, which this only repeats.
		"sessionSandbox": func(v value) { v.choice("true", "auto", "false") },
	})
}

func (w *WSL) ineffective(v value, why string) {
	if w.Ineffective == nil {
		w.Ineffective = map[string]string{}
	}
	w.Ineffective[v.key] = why
}

// distroSetting reads a distro key into the form of WSL.Distro.
func distroSetting(v value) string {
	name := strings.TrimSpace(v.text())
	switch {
	case name == "" || strings.EqualFold(name, "auto"):
		return ""
	case strings.EqualFold(name, DefaultDistro):
		return DefaultDistro
	case !paths.IsDistroName(name):
		v.fail("%q is not a distro's name; give auto, default, or a name that wsl.exe -l -q prints", name)
	}
	return name
}

func hostCwd(v value) string {
	if v.text() == "" {
		return ""
	}
	if strings.HasPrefix(paths.CleanWindows(v.text()), `\\`) {
		v.fail("wsl.exe cannot start in a share; give a folder on a local drive")
		return ""
	}
	return trustedFolder(v)
}
