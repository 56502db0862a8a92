package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
)

// credentialStores are relative to the home folder.
var credentialStores = []string{
	".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/git/credentials", ".password-store", ".local/share/keyrings",
	".aws", ".azure", ".config/gcloud", ".kube", ".docker/config.json", ".config/containers/auth.json",
	".vault-token", ".terraform.d/credentials.tfrc.json", ".pgpass", ".my.cnf", ".Xauthority",
	".config/gh", ".config/glab-cli", ".config/hub", ".config/op", ".config/rclone",
	".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".npmrc",
	".claude/.credentials.json", ".codex/auth.json", ".dsh/.credentials.yaml", ".dsh/credentials.yaml", ".cache/huggingface/token",
	".mozilla", ".config/google-chrome", ".config/chromium",
}

// movers are the variables that name another place for one of those, or for a folder above it.
var movers = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache",
	"GNUPGHOME": ".gnupg", "NETRC": ".netrc", "PASSWORD_STORE_DIR": ".password-store", "PGPASSFILE": ".pgpass", "XAUTHORITY": ".Xauthority",
	"AWS_SHARED_CREDENTIALS_FILE": ".aws", "AZURE_CONFIG_DIR": ".azure", "CLOUDSDK_CONFIG": ".config/gcloud", "KUBECONFIG": ".kube",
	"DOCKER_CONFIG": ".docker", "REGISTRY_AUTH_FILE": ".config/containers/auth.json", "GH_CONFIG_DIR": ".config/gh", "CARGO_HOME": ".cargo",
	"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex", "DSH_HOME": ".dsh", "HF_HOME": ".cache/huggingface",
}

// MovesCredentials reports whether a sandbox needs a variable to know what to hide.
func MovesCredentials(variable string) bool { return movers[variable] != "" }

// credentials returns each store's usual place, and the one that our environment moves it to.
func (p Policy) credentials(home string) []string {
	all := below(home, credentialStores...)
	for variable, usual := range movers {
		for _, folder := range filepath.SplitList(os.Getenv(variable)) { // KUBECONFIG is a list
			for _, store := range credentialStores {
				rest, moved := strings.CutPrefix(store+"/", usual+"/")
				if !moved || !filepath.IsAbs(folder) {
					continue
				}
				// To hide /dev/null, which turns a store off, or a folder that holds much else would break every command.
				if path := filepath.Join(folder, rest); path != os.DevNull && !paths.Within(path, home) && !paths.Within(path, p.Workspace) {
					all = append(all, path)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// withoutTokens returns an .npmrc that still names its registries.
func withoutTokens(npmrc string) string {
	var kept strings.Builder
	for line := range strings.Lines(npmrc) {
		key, value, _ := strings.Cut(strings.ToLower(line), "=")
		hasUser := strings.Contains(value, "://") && strings.Contains(value, "@")
		setting := strings.Trim(key[strings.LastIndex(key, ":")+1:], " \t#;")
		if !hasUser && !slices.ContainsFunc([]string{"auth", "password", "token", "key", "keyfile"}, func(word string) bool { return strings.HasSuffix(setting, word) }) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
