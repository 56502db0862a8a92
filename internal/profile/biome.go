package profile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// biomePushLimit is long enough for a frozen biome to be noticed and replaced first.
const biomePushLimit = 15 * time.Second

var biomeConfigs = []string{"biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"}

var biome = &Profile{
	Name:       "biome",
	Command:    "biome",
	Args:       []string{"lsp-proxy"},
	Aliases:    []string{"@biomejs/biome"},
	ServerInfo: "biome_lsp",
	Install:    Install{NPM: []string{"@biomejs/biome@2.6.12"}},
	Extensions: slices.Concat[[]config.Extension](scriptExtensions,
		extensions("json", ".json"), extensions("jsonc", ".jsonc"), extensions("css", ".css"), extensions("graphql", ".graphql", ".gql")),
	Overlaps: []string{
		"parse", "lint/correctness/noUndeclaredVariables", "lint/correctness/noUnresolvedImports",
		"lint/correctness/noUnusedVariables", "lint/correctness/noUnusedImports", "lint/correctness/noConstAssign",
	},
	Companion:      true,
	ProjectMarkers: biomeConfigs,
	Roots:          []Marker{{Names: biomeConfigs, Outermost: true}},
	// The proxy finds its daemon by a socket in the cache folder. With a private
	// one, the daemon is ours alone to restart, and not the editor's.
	PrivateHome: true,
	Prepare: func(_ context.Context, launch *Launch) error {
		// Its watcher reads a file and stores it later, over any newer text of ours.
		launch.Variables = map[string]string{"BIOME_WATCHER_KIND": "none"}
		return nil
	},
	Rules: mirror.Rules{
		RestartOn: []string{"**/{,.}biome.{json,jsonc}", "**/.editorconfig", "**/.gitignore", "**/.ignore", "**/{package,tsconfig}.json"},
		// Some rules follow imports.
		OpenChanged: true,
		EditsOnly:   true,
		// It lints at once on a save with text, and otherwise after 250 ms.
		Saves: mirror.SaveWithText,
	},
	Previews: ifOnDisk,
	Strategy: func(s *Server) Strategy { return &biomeStrategy{puller: puller{s}} },
}

// biomeStrategy waits for the one push that biome makes for each version.
type biomeStrategy struct {
	puller
	loaded  atomic.Bool
	skipped sync.Map
	// trouble is biome's word that its settings are broken and its rules are off.
	trouble atomic.Pointer[string]
}

func (b *biomeStrategy) Observe(method string, params []byte) {
	switch method {
	case protocol.MethodClientRegisterCapability: // the last step of its start
		b.loaded.Store(true)
	case protocol.MethodWindowShowMessage:
		var shown struct {
			Message string `json:"message"`
		}
		if lspwire.Unmarshal(params, &shown) == nil && strings.Contains(strings.ToLower(shown.Message), "configuration") ||
			strings.Contains(shown.Message, "only parsing errors") {
			b.trouble.Store(&shown.Message)
		}
	}
}

func (b *biomeStrategy) Warm(ctx context.Context) error { return b.Await(ctx, b.loaded.Load) }

func (b *biomeStrategy) Diagnose(ctx context.Context, v *mirror.Visit, d *mirror.Document) (Report, error) {
	d = v.Reopen(d, false)
	reason, err := b.skips(ctx, d, "lint")
	if err != nil || reason != "" {
		return notChecked(reason), err
	}
	pushed, err := b.AwaitFor(ctx, biomePushLimit, func() bool { return b.Pushed(d.Path).Version >= d.Version })
	switch trouble := b.trouble.Load(); {
	case !pushed:
		return unconfirmed(nil, "biome published nothing for it"), err
	case trouble != nil:
		return unconfirmed(b.Pushed(d.Path).Diagnostics, "biome: "+firstLine(*trouble)), nil
	}
	return confirmed(b.Pushed(d.Path).Diagnostics), nil
}

func (b *biomeStrategy) Unformatted(ctx context.Context, v *mirror.Visit, d *mirror.Document) error {
	reason, err := b.skips(ctx, d, "format")
	if err != nil {
		return err
	}
	if reason != "" {
		return messages.LSPUnsupported.Errorf("%s was not formatted: %s", b.name(d.Path), reason)
	}
	report, err := b.Diagnose(ctx, v, d)
	if err != nil {
		return err
	}
	return b.refuseSyntaxErrors(d, report.Diagnostics, "parse")
}

// skips says why biome leaves a file alone, or "". For such a file it pushes an
// empty list or nothing, and only its own API tells that from a clean one.
func (b *biomeStrategy) skips(ctx context.Context, d *mirror.Document, feature string) (string, error) {
	// A change to its settings restarts it, so the answer lasts.
	if known, asked := b.skipped.Load(feature + d.Path); asked {
		return known.(string), nil
	}
	var (
		project struct {
			Key int `json:"projectKey"`
		}
		features struct {
			Supported map[string]string `json:"featuresSupported"`
		}
	)
	err := b.Request(ctx, "biome/open_project", object{"path": b.Root, "openUninitialized": true}, &project)
	if err == nil {
		params := object{"projectKey": project.Key, "path": d.Path, "features": []string{feature}, "ignoreKind": "ancestors"}
		err = b.Request(ctx, "biome/file_features", params, &features)
	}
	// That API is not stable. Without it, the push has to do.
	if _, refused := errors.AsType[*lspclient.Refusal](err); err != nil && !refused {
		return "", err
	}
	reason := ""
	switch features.Supported[feature] {
	case "", "supported":
	case "featureNotEnabled":
		reason = "biome's settings turn " + feature + " off for it"
	default:
		reason = "biome ignores it"
	}
	b.skipped.Store(feature+d.Path, reason)
	return reason, nil
}
