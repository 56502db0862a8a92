package sandbox

import (
	"slices"
	"strings"
)

// secretEndings mark a variable as a credential. One that starts with _ is a whole word of its name.
var secretEndings = []string{
	"_KEY", "_APIKEY", "_KEY_ID", "_TOKEN", "_AUTHTOKEN", "_PAT", "_SECRET", "_CREDENTIALS",
	"PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "_SSHPASS", "_MYSQL_PWD",
}

// Inherited returns the variables that a scope may have from its owner, whose own
// keys are no business of the commands that it runs.
func (p Policy) Inherited(variables []string) []string {
	return WithoutSecrets(variables, p.Scope.ForwardEnv)
}

// WithoutSecrets leaves out the variables that look like credentials, unless they are forwarded.
func WithoutSecrets(variables, forwarded []string) []string {
	return slices.DeleteFunc(slices.Clone(variables), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(forwarded, name) &&
			slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix("_"+strings.ToUpper(name), ending) })
	})
}
