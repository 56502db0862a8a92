package paths

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// WSL translates between the names that Windows and one distro have for a file.
// It works on any system.
type WSL struct {
	Distro string
	// Drives are the Windows folders that the distro has mounted.
	Drives []Drive
}

// Drive is a Windows folder that is mounted in a distro.
type Drive struct {
	// Windows is such as C:\ or \\server\share.
	Windows string
	// Linux is the mount point.
	Linux string
}

// AutomountedWSL is for a distro whose mounts are not known: it takes every
// drive letter to be mounted below root, which is /mnt unless wsl.conf moves it.
func AutomountedWSL(distro, root string) WSL {
	w := WSL{Distro: distro}
	for letter := 'a'; letter <= 'z'; letter++ {
		w.Drives = append(w.Drives, Drive{Windows: strings.ToUpper(string(letter)) + `:\`, Linux: path.Join(root, string(letter))})
	}
	return w
}

// ToLinux returns the distro's name for an absolute Windows path, and any other
// path as it is. It fails with FS_OUTSIDE_DISTRO for another distro's file, and
// with FS_NOT_FOUND for one on a drive that is not mounted.
func (w WSL) ToLinux(given string) (string, error) {
	p, ok := parseWindows(given)
	switch {
	case !ok:
		return given, nil
	case p.distro != "" && strings.EqualFold(p.distro, w.Distro):
		return joinLinux("/", p.names), nil
	case p.distro != "":
		return "", messages.FSOutsideDistro.Errorf("%s is in the distro %s, and this session is in %s; open a session there", given, p.distro, w.Distro)
	}
	// The widest mount wins, so that a drive's files all lie in one tree.
	linux, most := "", -1
	for _, drive := range w.Drives {
		mounted, _ := parseWindows(drive.Windows)
		if names, ok := p.below(mounted); ok && len(names) > most {
			linux, most = joinLinux(drive.Linux, names), len(names)
		}
	}
	if linux != "" {
		return linux, nil
	}
	if strings.HasPrefix(given, "//") && !strings.Contains(given, `\`) {
		return given, nil // to Linux, //usr/bin is /usr/bin
	}
	return "", messages.FSNotFound.Errorf("%s is on %s, which is not mounted in %s; mount it there with: sudo mount -t drvfs '%[2]s' FOLDER", given, p.volume, w.Distro)
}

// ToWindows returns Windows's name for an absolute Linux path, and any other path
// as it is. A mounted drive's files cannot be reached through the distro's share,
// so they get their drive's name.
func (w WSL) ToWindows(linux string) string {
	if !path.IsAbs(linux) {
		return linux
	}
	names := linuxNames(linux)
	windows, deepest := JoinWSL(w.Distro, linux), -1
	for _, drive := range w.Drives {
		point := linuxNames(drive.Linux)
		mounted, known := parseWindows(drive.Windows)
		if depth := len(point); known && depth >= deepest && depth <= len(names) && slices.Equal(point, names[:depth]) {
			windows, deepest = joinWindows(mounted, names[depth:]), depth
		}
	}
	return windows
}

// IsDistroName reports whether WSL allows a name. Such a name needs no quoting.
func IsDistroName(name string) bool {
	return name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-") == ""
}

// VSCodeURL opens a distro's folder in VS Code, through its WSL remote.
func VSCodeURL(distro, linux string) string {
	return (&url.URL{Scheme: "vscode", Host: "vscode-remote", Path: "/wsl+" + distro + linux}).String()
}
