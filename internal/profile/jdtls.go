package profile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspclient"
	"github.com/toolkeeper-dev/toolkeeper/internal/lspwire"
	"github.com/toolkeeper-dev/toolkeeper/internal/mirror"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

var jdtls = &Profile{
	Name:    "jdtls",
	Command: "jdtls",
	Args: []string{
		"--jvm-arg=-Djava.import.generatesMetadataFilesAtProjectRoot=false",
		// It asks for the list of Gradle versions at each start, whatever its
		// settings. With an empty hosts file, Java resolves no name.
		"--jvm-arg=-Djdk.net.hosts.file=" + os.DevNull,
		"--jvm-arg=-XX:TieredStopAtLevel=1", // for a quicker start
		"--jvm-arg=-Xms100m",
	},
	ServerInfo: "JDT Language Server (Standard)",
	Install:    Install{Manual: "brew install jdtls (or conda install -c conda-forge jdtls); it needs Java 21"},
	Extensions: extensions("java", ".java"),
	Roots: []Marker{
		{Names: []string{"settings.gradle", "settings.gradle.kts", "pom.xml"}, Outermost: true},
		{Names: []string{"build.gradle", "build.gradle.kts", ".classpath"}},
	},
	Prepare: func(ctx context.Context, launch *Launch) error {
		// Importing a project runs its build plugins and annotation processors.
		// Gradle's import also downloads Gradle, even when it is set to be offline.
		imports := object{
			"maven":  object{"enabled": launch.Trusted, "offline": object{"enabled": true}},
			"gradle": object{"enabled": false, "offline": object{"enabled": true}},
		}
		if !launch.Trusted {
			imports["exclusions"] = []string{"**"}
		}
		// Unless it starts with a file to look at, it takes every folder of a
		// project with no build file for the top of a package tree.
		first, _ := launch.Env.Find(ctx, env.Query{Folder: launch.Root, Extensions: []string{".java"}, Limit: 1})
		triggers := []uri.URI{}
		for _, path := range first {
			triggers = append(triggers, uri.File(path))
		}
		launch.InitializationOptions = object{"triggerFiles": triggers, "settings": object{"java": object{
			"import":    imports,
			"autobuild": object{"enabled": false},
			"symbols":   object{"includeSourceMethodDeclarations": true},
		}}}
		// Java reads file names in the locale's encoding, which may be ASCII.
		launch.Variables = map[string]string{"LC_ALL": "C.UTF-8"}
		// Eclipse would keep its state in the home folder, which a sandbox does not let it write.
		state := strconv.Quote("-Dosgi.configuration.area=" + filepath.ToSlash(filepath.Join(launch.Env.WorkDir(), "jdtls")))
		launch.Variables["JDK_JAVA_OPTIONS"] = state + " " + launch.Env.Variables().Get("JDK_JAVA_OPTIONS")
		return nil
	},
	// Its launcher keeps its data in one of these, under the last name of the
	// root alone, where two projects would share it.
	PrivateTemp: true,
	PrivateHome: true,
	Rules: mirror.Rules{
		RestartOn:   []string{"**/pom.xml", "**/*.gradle{,.kts}", "**/.classpath", "**/lib/**/*.jar"},
		OpenChanged: true,
		// A didChange races with its own reload of the file, and may double the text.
		Reopens: true,
	},
	Strategy: func(s *Server) Strategy { return &jdtlsStrategy{puller: puller{s}} },
}

// jdtlsStrategy runs a command that waits for pending edits, compiles one file
// and pushes the result before it replies.
type jdtlsStrategy struct {
	puller
	ready      atomic.Bool
	markers    atomic.Int64
	uncompiled backlog
	// trouble is its word that the project could not be loaded.
	trouble atomic.Pointer[string]
}

func (j *jdtlsStrategy) Observe(method string, params []byte) {
	var status struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	if method != "language/status" || lspwire.Unmarshal(params, &status) != nil {
		return
	}
	switch status.Type {
	case "ServiceReady":
		j.ready.Store(true)
	case "Error":
		j.trouble.Store(&status.Message)
	}
}

func (j *jdtlsStrategy) Warm(ctx context.Context) error { return j.Await(ctx, j.ready.Load) }

// Changed follows file events with one for a file that never was. They are
// handled in order on another thread, and a deletion is answered by a push.
func (j *jdtlsStrategy) Changed(changes []mirror.Change) {
	j.uncompiled.add(changes)
	if slices.ContainsFunc(changes, mirror.Change.Unsent) {
		marker := protocol.FileEvent{URI: uri.File(j.marker(j.markers.Add(1))), Type: protocol.FileChangeTypeDeleted}
		j.Notify(protocol.MethodWorkspaceDidChangeWatchedFiles, &protocol.DidChangeWatchedFilesParams{Changes: []protocol.FileEvent{marker}})
	}
}

func (j *jdtlsStrategy) marker(n int64) string {
	return filepath.Join(j.Root, fmt.Sprintf(".toolkeeper-marker-%d", n))
}

// Settle also compiles each changed document: the job that would take in an edit
// drops it if the next one cancels that job.
func (j *jdtlsStrategy) Settle(ctx context.Context) error {
	n := j.markers.Load()
	if err := j.Await(ctx, func() bool { return n == 0 || j.Pushed(j.marker(n)).Serial > 0 }); err != nil {
		return err
	}
	return j.uncompiled.drain(func(path string) (err error) {
		if j.Mirror.IsOpen(path) {
			_, err = j.compile(ctx, path)
		}
		// A file that it cannot compile must not fail the calls about others.
		if _, refused := errors.AsType[*lspclient.Refusal](err); refused {
			return nil
		}
		return err
	})
}

func (j *jdtlsStrategy) Diagnose(ctx context.Context, _ *mirror.Visit, d *mirror.Document) (Report, error) {
	push, err := j.compile(ctx, d.Path)
	switch trouble := j.trouble.Load(); {
	case err != nil:
		return Report{}, err
	case trouble != nil:
		return unconfirmed(push.Diagnostics, "jdtls: "+firstLine(*trouble)+"; it downloads nothing, so build the project once, then restart toolkeeper"), nil
	case push.Serial == 0:
		return notChecked("jdtls published nothing for it"), nil
	case slices.ContainsFunc(push.Diagnostics, outsideProject):
		return unconfirmed(slices.DeleteFunc(slices.Clone(push.Diagnostics), outsideProject), "only its syntax was checked: "+j.whyOutside()), nil
	}
	return confirmed(push.Diagnostics), nil
}

// compile returns a push that came after it was called, or none.
func (j *jdtlsStrategy) compile(ctx context.Context, path string) (lspclient.Push, error) {
	// The scope and the flag after it set a file's level of checking; an empty
	// scope leaves that alone.
	const scope, syntaxOnly, awaitEdits = "", true, true
	before := j.PushCount()
	err := j.Execute(ctx, nil, "java.project.refreshDiagnostics", uri.File(path), scope, syntaxOnly, awaitEdits)
	if push := j.Pushed(path); push.Serial > before {
		return push, err
	}
	return lspclient.Push{}, err
}

// outsideProject recognises the notes for a file in no project, and for one on no class path.
func outsideProject(d lspclient.Diagnostic) bool { return d.CodeText() == "16" || d.CodeText() == "32" }

func (j *jdtlsStrategy) whyOutside() string {
	if !j.Launch.Trusted {
		return "it is in no project that jdtls has loaded, and a Maven project is loaded only in a sandbox or with --trust"
	}
	return "it is in no project that jdtls has loaded (Maven must have the project's dependencies already, and Gradle's import is off by default)"
}

// Rename refuses to start in a file outside the project.
func (j *jdtlsStrategy) Rename(ctx context.Context, v *mirror.Visit, r Rename) (lspclient.WorkspaceEdit, []string, error) {
	push, err := j.compile(ctx, r.Document.Path)
	if err == nil && (j.trouble.Load() != nil || slices.ContainsFunc(push.Diagnostics, outsideProject)) {
		err = messages.LSPUnsupported.Errorf("a rename from %s would reach no other file, so nothing was written: %s", j.name(r.Document.Path), j.whyOutside())
	}
	if err != nil {
		return lspclient.WorkspaceEdit{}, nil, err
	}
	return j.renameWithin(ctx, v, r, j.Reach)
}

// Reach counts as unseen the files that are on no project's class path.
func (j *jdtlsStrategy) Reach(ctx context.Context, v *mirror.Visit, name string, uses bool) ([]string, error) {
	if !uses {
		return nil, nil
	}
	inside, unseen, err := j.mentions(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, d := range openAll(ctx, v, representatives(inside)) {
		push, err := j.compile(ctx, d.Path)
		if err != nil {
			return nil, err
		}
		if push.Serial == 0 || slices.ContainsFunc(push.Diagnostics, outsideProject) {
			unseen = append(unseen, d.Path)
		}
	}
	return unseen, nil
}
