package shared

import (
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
)

// Names and prefixes, in upper case, of the variables that say which tools run and how.
var (
	names = strings.Fields(`PATH HOME USER LOGNAME SHELL LANG TZ TMPDIR TEMP TMP CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH SDKROOT
		VIRTUAL_ENV CONDA_PREFIX CLASSPATH HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSH_AUTH_SOCK CLAUDE_CONFIG_DIR WSL_DISTRO_NAME
		XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_RUNTIME_DIR
		SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME APPDATA LOCALAPPDATA PROGRAMDATA`)
	prefixes = strings.Fields(`LC_ LD_ DYLD_ SSL_ GO CGO_ CARGO_ RUST NODE_ NPM_CONFIG_ NVM_DIR PYTHON PYENV_ PIP_ UV_ JAVA_ JDK_ PKG_CONFIG_
		NIX_ ASDF_ MISE_ DOCKER_ KUBECONFIG PROGRAMFILES`)
)

// relevant leaves out what differs from one terminal or agent to the next, which
// would keep any two from sharing. A tree that starts on demand gets only these,
// so nothing of its first client's shows in it.
func relevant(variables, forwarded []string) []string {
	kept := slices.DeleteFunc(slices.Clone(variables), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		known := slices.Contains(names, upper) || sandbox.MovesCredentials(name) ||
			slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(upper, prefix) })
		return (!known || strings.HasPrefix(upper, "GOOGLE_") || strings.HasPrefix(upper, "LC_TERMINAL")) && !slices.Contains(forwarded, name)
	})
	slices.Sort(kept)
	return kept
}
