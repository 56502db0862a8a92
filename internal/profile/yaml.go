package profile

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var yamlLanguageServer = &Profile{
	Name:       "yaml-language-server",
	Command:    "yaml-language-server",
	Args:       []string{"--stdio"},
	ServerInfo: "yaml-language-server",
	Install:    Install{NPM: []string{"yaml-language-server@2.0.0"}},
	ServesData: true,
	Extensions: extensions("yaml", ".yaml", ".yml"),
	Prepare: func(_ context.Context, launch *Launch) error {
		launch.Configuration = object{"yaml": object{
			"schemaStore":        object{"enable": false},
			"kubernetesCRDStore": object{"enable": false, "url": ""},
			"format":             object{"enable": true},
		}}
		return nil
	},
	Rules:    mirror.Rules{Related: []string{"*.json"}},
	Strategy: func(s *Server) Strategy { return &yamlStrategy{puller: puller{s}, copies: map[string]*yamlCopy{}} },
}

// These match Helm's braces, and not the "${{" of a workflow: anywhere, and
// where YAML takes them for the start of a mapping.
var (
	goTemplate       = regexp.MustCompile(`(^|[^$])\{\{`)
	unquotedTemplate = regexp.MustCompile(`(?m)(^|[:-][ \t]|[,\[])[ \t]*\{\{`)
)

// yamlStrategy checks a copy of the document, opened under the same URI with a
// query added. The server's pushes name no version, but a copy has only one
// text, so a push for it can be about no other.
type yamlStrategy struct {
	puller
	settings settingsRequest

	mu     sync.Mutex
	copies map[string]*yamlCopy
	opened int
}

// yamlCopy holds what was pushed for one copy.
type yamlCopy struct {
	pushed      bool
	diagnostics []lspclient.Diagnostic
}

func (y *yamlStrategy) Observe(method string, params []byte) {
	y.settings.note(method)
	var push struct {
		URI         string                 `json:"uri"`
		Diagnostics []lspclient.Diagnostic `json:"diagnostics"`
	}
	if method != protocol.MethodTextDocumentPublishDiagnostics || lspwire.Unmarshal(params, &push) != nil {
		return
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	if c := y.copies[push.URI]; c != nil {
		c.pushed, c.diagnostics = true, push.Diagnostics
	}
}

func (y *yamlStrategy) Warm(ctx context.Context) error {
	// From now on it asks us for remote schemas.
	y.Notify("yaml/registerContentRequest", object{})
	return y.Settle(ctx)
}

// Changed makes it load its settings again, which drops every schema. A file event
// would drop one schema, and not those that refer to it.
func (y *yamlStrategy) Changed(changes []mirror.Change) {
	if len(changes) > 0 {
		y.Notify(protocol.MethodWorkspaceDidChangeConfiguration, object{"settings": object{}})
	}
}

func (y *yamlStrategy) Settle(ctx context.Context) error { return y.settings.await(ctx, y.Server) }

func (y *yamlStrategy) Diagnose(ctx context.Context, _ *mirror.Visit, d *mirror.Document) (Report, error) {
	diagnostics, err := y.checkCopy(ctx, d)
	// Any program may define tags, and the server cannot know which.
	diagnostics = slices.DeleteFunc(diagnostics, func(d lspclient.Diagnostic) bool {
		return strings.HasPrefix(string(d.Message), "Unresolved tag")
	})
	for _, diagnostic := range diagnostics {
		start := d.Span(diagnostic.Range).Start
		line, _, _ := strings.Cut(d.Text.Text[strings.LastIndexByte(d.Text.Text[:start], '\n')+1:], "\n")
		if goTemplate.MatchString(line) && !strings.HasPrefix(string(diagnostic.Source), "yaml-schema") {
			return notChecked(fmt.Sprintf("it is a template (line %d), and not YAML until it is rendered", d.User.Place(start).GetLine())), err
		}
	}
	return confirmed(explainRemoteSchemas(diagnostics)), err
}

func (y *yamlStrategy) checkCopy(ctx context.Context, d *mirror.Document) ([]lspclient.Diagnostic, error) {
	c := &yamlCopy{}
	address, version := y.reserve(d, c)
	y.Notify(protocol.MethodTextDocumentDidOpen, object{
		"textDocument": object{"uri": address, "languageId": "yaml", "version": version, "text": d.Text.Text},
	})
	var found []lspclient.Diagnostic
	err := y.Await(ctx, func() bool {
		y.mu.Lock()
		defer y.mu.Unlock()
		found = c.diagnostics
		return c.pushed
	})
	y.Notify(protocol.MethodTextDocumentDidClose, object{"textDocument": object{"uri": address}})
	// Closing is answered by an empty push. The URI is free again after that,
	// unless a check that we gave up on may yet publish for it.
	if err == nil && y.Ping(ctx) == nil {
		y.mu.Lock()
		defer y.mu.Unlock()
		delete(y.copies, address)
	}
	return found, err
}

// reserve picks the first free URI, since the server keeps a syntax tree for
// each that it has seen, and a new version, by which it tells that the tree is old.
func (y *yamlStrategy) reserve(d *mirror.Document, c *yamlCopy) (address string, version int) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for n := 0; address == "" || y.copies[address] != nil; n++ {
		address = fmt.Sprintf("%s?%d", d.URI, n)
	}
	y.copies[address] = c
	y.opened++
	return address, y.opened
}

// Reach needs no other file: an anchor belongs to its document.
func (*yamlStrategy) Reach(context.Context, *mirror.Visit, string, bool) ([]string, error) {
	return nil, nil
}

func (y *yamlStrategy) Rename(ctx context.Context, v *mirror.Visit, r Rename) (lspclient.WorkspaceEdit, []string, error) {
	return y.renameWithin(ctx, v, r, y.Reach)
}

// Formattable refuses a template, whose "{{ x }}" would become "{ { x } }".
func (y *yamlStrategy) Formattable(_ context.Context, d *mirror.Document) error {
	if at := unquotedTemplate.FindStringIndex(d.Text.Text); at != nil {
		return messages.LSPUnsupported.Errorf("%s was not formatted: it looks like a template (line %d), which the formatter would break",
			y.name(d.Path), d.User.Place(at[1]).GetLine())
	}
	return nil
}

func (y *yamlStrategy) Unformatted(ctx context.Context, v *mirror.Visit, d *mirror.Document) error {
	report, err := y.Diagnose(ctx, v, d)
	if err != nil {
		return err
	}
	if report.Status == messages.StatusNotChecked {
		return messages.LSPUnsupported.Errorf("%s was not formatted: %s", y.name(d.Path), report.Reason)
	}
	syntax := slices.DeleteFunc(report.Diagnostics, func(d lspclient.Diagnostic) bool { return !d.IsError() || d.Source != "YAML" })
	return y.refuseSyntaxErrors(d, syntax, "0")
}
