package profile

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
)

var vscodeJSON = &Profile{
	Name:       "vscode-json-language-server",
	Command:    "vscode-json-language-server",
	Args:       []string{"--stdio"},
	Aliases:    []string{"vscode-json-languageserver"},
	Install:    vscodeServers,
	ServesData: true,
	Extensions: slices.Concat[[]config.Extension](extensions("json", ".json"), extensions("jsonc", ".jsonc")),
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.InitializationOptions = object{"provideFormatter": true, "handledSchemaProtocols": []string{"file"}}
		return nil
	},
	HiddenActions: []string{"source.sort.json"},
	Strategy:      func(s *Server) Strategy { return &jsonStrategy{vscodeStrategy{puller: puller{s}}} },
}

// commentedJSON matches the files that their own programs read with comments
// and trailing commas, whatever the extension says.
var commentedJSON = regexp.MustCompile(`/([tj]sconfig([.-][^/]*)?|[^/]*\.tsconfig|\.?devcontainer(-feature)?|\.(vscode|zed)/[^/]*|` +
	`\.(eslintrc|oxlintrc|babelrc|swcrc|luarc|jshintrc)|babel\.config|tslint|typedoc|tsdoc|api-extractor|deno|turbo|rush|pyrightconfig|` +
	`language-configuration|appsettings(\.[^/]*)?|launchSettings)\.json$`)

// The server's codes for syntax errors, and for the two that such files may have.
const (
	jsonFirstSyntaxError = 0x101
	jsonTrailingComma    = 0x207
	jsonComment          = 0x209
)

type jsonStrategy struct{ vscodeStrategy }

// Changed announces the files that were sent as documents, too: a schema
// is read again only after such an event.
func (j *jsonStrategy) Changed(changes []mirror.Change) {
	var events []protocol.FileEvent
	for _, change := range changes {
		if !change.Unsent() {
			events = append(events, protocol.FileEvent{URI: uri.File(change.Path), Type: protocol.FileChangeTypeChanged})
		}
	}
	if len(events) > 0 {
		j.Notify(protocol.MethodWorkspaceDidChangeWatchedFiles, &protocol.DidChangeWatchedFilesParams{Changes: events})
	}
}

func (j *jsonStrategy) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	report, err := j.vscodeStrategy.Diagnose(ctx, v, d)
	if commentedJSON.MatchString(filepath.ToSlash(d.Path)) {
		report.Diagnostics = slices.DeleteFunc(report.Diagnostics, func(d lspclient.Diagnostic) bool {
			return jsonCode(d) == jsonComment || jsonCode(d) == jsonTrailingComma
		})
	}
	report.Diagnostics = explainRemoteSchemas(report.Diagnostics)
	return report, err
}

// Formattable refuses a syntax error, at which the formatter would stop without a word.
func (j *jsonStrategy) Formattable(ctx context.Context, d *mirror.Document) error {
	diagnostics, err := j.Pull(ctx, d.URI)
	if err != nil {
		return err
	}
	for _, diagnostic := range diagnostics {
		if code := jsonCode(diagnostic); code >= jsonFirstSyntaxError && code < jsonTrailingComma {
			return j.refuseSyntaxErrors(d, diagnostics, diagnostic.CodeText())
		}
	}
	return nil
}

func jsonCode(d lspclient.Diagnostic) int {
	code, _ := strconv.Atoi(d.CodeText()) // a schema's findings have none
	return code
}
