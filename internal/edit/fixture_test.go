//go:build unix

package edit

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"go.lsp.dev/protocol"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/internal/position"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestMain(m *testing.M) {
	if root := os.Getenv(victimRoot); root != "" {
		runVictim(root)
		return
	}
	if err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// files maps relative paths to a file's content, to folder, or to link plus a target.
type files map[string]string

const (
	folder   = "<folder>"
	link     = "<link>"
	maxBytes = 1 << 20
)

// tester is what testing.TB and rapid.T share.
type tester interface {
	Helper()
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// fixture is a workspace on disk, with a journal and a draft.
type fixture struct {
	*Draft
	t       tester
	journal Journal
	caller  *messages.Caller
	log     bytes.Buffer
}

func newFixture(t tester, initial files) *fixture {
	t.Helper()
	f := &fixture{t: t}
	root, err := os.MkdirTemp("", "edit")
	f.must(err)
	t.Cleanup(func() { f.must(os.RemoveAll(root)) })
	root, err = filepath.EvalSymlinks(root)
	f.must(err)
	f.caller = &messages.Caller{Workspace: filepath.Join(root, "workspace")}
	f.journal = Journal{Dir: filepath.Join(root, "journal"), Logger: zerolog.New(&f.log)}
	f.Draft = NewDraft(hostfs.FS{}, f.caller.Workspace, maxBytes)
	f.must(os.Mkdir(f.workspace, 0o777))
	f.write(initial)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) refused(err error, code messages.Code, text string) {
	f.t.Helper()
	if messages.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		f.t.Fatalf("got %v, want %s with %q", err, code, text)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.workspace, name) }

func (f *fixture) write(all files) {
	f.t.Helper()
	for name, content := range all {
		f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
		if target, ok := strings.CutPrefix(content, link); ok {
			f.must(os.Symlink(target, f.path(name)))
		} else if content == folder {
			f.must(os.MkdirAll(f.path(name), 0o777))
		} else {
			f.must(os.WriteFile(f.path(name), []byte(content), 0o666))
		}
	}
}

func (f *fixture) onDisk() files {
	f.t.Helper()
	all := files{}
	f.must(filepath.WalkDir(f.workspace, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == f.workspace:
		case entry.IsDir():
			all[f.name(path)] = folder
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(path)
			all[f.name(path)] = link + target
			return err
		default:
			content, err := os.ReadFile(path)
			all[f.name(path)] = string(content)
			return err
		}
		return err
	}))
	return all
}

// expect checks the whole workspace, and that the journal holds no record.
func (f *fixture) expect(want files) {
	f.t.Helper()
	if diff := gocmp.Diff(want, f.onDisk()); diff != "" {
		f.t.Fatalf("workspace (-want +got):\n%s\nlog: %s", diff, &f.log)
	}
	if records, err := f.journal.records(); len(records) > 0 || err != nil {
		f.t.Fatalf("the journal holds %v, %v", records, err)
	}
}

func (f *fixture) info(name string) fs.FileInfo {
	f.t.Helper()
	info, err := os.Stat(f.path(name))
	f.must(err)
	return info
}

func (f *fixture) edit(name string, edits ...protocol.TextEdit) error {
	return f.Edit(f.t.Context(), f.path(name), edits, position.Dialect{})
}

func (f *fixture) prepend(name, text string) error { return f.edit(name, at(0, 0, 0, 0, text)) }

func (f *fixture) create(name string) error {
	return f.Create(f.t.Context(), f.path(name), false, false)
}

func (f *fixture) rename(from, to string) error {
	return f.Rename(f.t.Context(), f.path(from), f.path(to), false, false)
}

func (f *fixture) delete(name string) error {
	return f.Delete(f.t.Context(), f.path(name), true, false)
}

// commit sends the plan through its wire form first.
func (f *fixture) commit() error {
	f.t.Helper()
	wire, err := proto.Marshal(f.Plan())
	f.must(err)
	var plan messages.EditPlan
	f.must(proto.Unmarshal(wire, &plan))
	return f.journal.Commit(f.t.Context(), &plan, f.caller)
}

func at(startLine, startColumn, endLine, endColumn uint32, text string) protocol.TextEdit {
	return protocol.TextEdit{NewText: text, Range: protocol.Range{
		Start: protocol.Position{Line: startLine, Character: startColumn},
		End:   protocol.Position{Line: endLine, Character: endColumn},
	}}
}
