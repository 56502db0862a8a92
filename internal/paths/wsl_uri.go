package paths

import (
	"net/url"
	"strings"
)

// WindowsFromURI returns the Windows path that an editor's URI names:
// file:///c%3A/x, file://wsl.localhost/Ubuntu/x or vscode-remote://wsl+Ubuntu/x.
// It reports false for any other, such as a plain Linux file's.
func WindowsFromURI(uri string) (string, bool) {
	// net/url refuses the escaped hosts that editors write, as in wsl%24.
	scheme, rest, _ := strings.Cut(uri, "://")
	rest, _, _ = strings.Cut(rest, "#")
	rest, _, _ = strings.Cut(rest, "?")
	rest, err := url.PathUnescape(rest)
	host, file, _ := strings.Cut(rest, "/")
	kind, distro, _ := strings.Cut(host, "+")
	switch {
	case err != nil:
		return "", false
	case strings.EqualFold(scheme, "vscode-remote") && strings.EqualFold(kind, "wsl") && distro != "":
		return JoinWSL(distro, file), true
	case !strings.EqualFold(scheme, "file"):
		return "", false
	case host != "" && !strings.EqualFold(host, "localhost"):
		file = "//" + rest
	case strings.HasPrefix(file, "/"): // file:////host/share
		file = "/" + file
	}
	p, ok := parseWindows(file)
	if !ok {
		return "", false
	}
	return p.String(), true
}

// VSCodeURL opens a distro's folder in VS Code, through its WSL remote.
func VSCodeURL(distro, linux string) string {
	return (&url.URL{Scheme: "vscode", Host: "vscode-remote", Path: "/wsl+" + distro + linux}).String()
}
