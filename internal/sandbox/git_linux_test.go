package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/hostfs"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// desk is a home folder with a workspace in it.
type desk struct {
	*testing.T
	Policy
	home string
}

func newDesk(t *testing.T) desk {
	home := resolved(t.TempDir())
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "GIT_CONFIG_GLOBAL", "GOENV", "GOPATH", "GOMODCACHE", "GOPROXY", "GOPRIVATE", "CARGO_HOME"} {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	d := desk{t, Policy{Config: config.Default(), Workspace: home + "/work", Mode: messages.Mode_MODE_WORKSPACE_WRITE, CacheDir: home + "/cache"}, home}
	d.check(os.Mkdir(d.Workspace, 0o700))
	return d
}

func (d desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) run(script string) string {
	d.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = d.Workspace
	out, err := command.CombinedOutput()
	if err != nil {
		d.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func (d desk) write(name, text string) {
	d.Helper()
	path := filepath.Join(d.Workspace, name)
	d.check(os.MkdirAll(filepath.Dir(path), 0o700))
	d.check(os.WriteFile(path, []byte(text), 0o600))
}

func (d desk) arranged() *layout {
	d.Helper()
	l, err := d.layout(d.Cache())
	d.check(err)
	return l
}

func (d desk) want(l *layout, a access, names ...string) {
	d.Helper()
	for _, name := range names {
		if got := l.at(pathIn(d.Workspace, name)); got != a {
			d.Errorf("%s has the access %d, want %d", name, got, a)
		}
	}
}

func TestTheHooksAreGuardedHoweverTheConfigIsWritten(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"a comment":       {".git/config": "[core]\n\thooksPath = my-hooks # ours\n"},
		"a semicolon":     {".git/config": "[core]\n\thooksPath = my-hooks;ours\n"},
		"quotes":          {".git/config": "[core]\n\thooksPath = \"my #1\"\\\"s\" \"hooks\n"},
		"a continuation":  {".git/config": "[core]\n\thooksPath = my-\\\nhooks\n"},
		"one line":        {".git/config": "[CORE] HOOKSPATH=my-hooks"},
		"a BOM and CRLF":  {".git/config": "\uFEFF[core]\r\n\thooksPath = crochets-é\r\n"},
		"the home folder": {".git/config": "[core]\n\thooksPath = ~/work/a/b\n"},
		"nested includes": {".git/config": "[include]\npath = ../a/one # team\n", "a/one": "[include] path = two", "a/two": "[core] hooksPath = my-hooks"},
		"a condition":     {".git/config": "[includeIf \"gitdir:~/work/\"]\npath = ../one\n", "one": "[core] hooksPath = my-hooks"},
		"the user's":      {"../.gitconfig": "[include] path = work/one", "one": "[core] hooksPath = my-hooks"},
		"a worktree's":    {".git/config": "[core] repositoryFormatVersion = 1\n[extensions] worktreeConfig", ".git/config.worktree": "[core] hooksPath = my-hooks"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.run("git init -q")
			for file, text := range files {
				d.write(file, text)
			}
			hooks, l := d.run("git rev-parse --git-path hooks"), d.arranged()
			if hooks == ".git/hooks" || len(l.gitGaps) > 0 {
				t.Errorf("the hooks are in %s, and the gaps are %q", hooks, l.gitGaps)
			}
			d.want(l, readable, hooks+"/pre-commit")
			d.want(l, writable, "main.go", ".git/index")
			for file := range files {
				if !strings.HasPrefix(file, "..") {
					d.want(l, readable, file)
				}
			}
		})
	}
}

func TestAnotherSectionsPathIsNotTakenForAnInclude(t *testing.T) {
	d := newDesk(t)
	d.write("src/a", "")
	d.run("git init -q; git config difftool.x.path ../src; git config include.path config")
	d.want(d.arranged(), writable, "src/a")
}

func TestHooksAreGuardedInSubmodulesAndFromASubfolder(t *testing.T) {
	d := newDesk(t)
	d.run(`git init -q; git config core.hooksPath web/.husky; mkdir -p web .git/modules
		git init -q --separate-git-dir .git/modules/lib deps/lib; cd deps/lib; git config core.worktree "$PWD"; git config core.hooksPath own`)
	d.want(d.arranged(), readable, "deps/lib/own/pre-commit", "deps/lib/.git", ".git/modules/lib/config")
	d.Workspace += "/web"
	d.want(d.arranged(), readable, ".husky/pre-commit")
}

func TestAGitFolderIsGuardedUnderAnyNameAndGrantsNothing(t *testing.T) {
	for name, script := range map[string]string{"a file": "git init -q --separate-git-dir store", "a link": "git init -q; mv .git store; ln -s store .git"} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.run(script)
			l := d.arranged()
			d.want(l, readable, "store/hooks/pre-commit", "store/config")
			d.want(l, writable, "store/index")
			if isLink := strings.Contains(fmt.Sprint(l.gitGaps), "is a link"); isLink != (name == "a link") {
				t.Errorf("the gaps are %q", l.gitGaps)
			}
			d.run("mv store ..; rm .git; " + map[string]string{"a file": "echo gitdir: ../store > .git", "a link": "ln -s ../store .git"}[name])
			d.want(d.arranged(), readable, "../store/index")
		})
	}
}

func TestWhatCannotBeGuardedIsReported(t *testing.T) {
	d := newDesk(t)
	gaps := func(want string) {
		t.Helper()
		if got := strings.Join(d.arranged().gitGaps, "\n"); !strings.Contains(got, want) {
			t.Errorf("want %q in the gaps %q", want, got)
		}
	}
	d.write(".git/config", "[include] path = ../missing")
	gaps("missing, which is missing")
	d.write(".git/config", "[core] hooksPath = early\n[broken")
	gaps("bad config line")
	d.want(d.arranged(), readable, "early/pre-commit")
	d.write(".git/config", strings.Repeat("[include] path = a\n", maxGitPaths+1))
	gaps("more than 1000 includes")
	d.check(os.Truncate(d.Workspace+"/.git/config", maxGitConfigBytes+1))
	gaps("more than 16 MiB")

	d.write(".git/config", "")
	for i := range maxRepositories + 1 {
		d.write(fmt.Sprintf("r%03d/.git/config", i), "")
	}
	gaps("of 2 repositories can be written, since only the first 100 are guarded")
	l := d.arranged()
	d.want(l, readable, ".git/hooks", "r098/.git/hooks", "r098/.git/config")
	d.want(l, writable, "r099/.git/config")
}

func TestTrackedSecretsAreKnownInAnyIndexAndNothingIsRun(t *testing.T) {
	for _, form := range []string{"--index-version 2", "--index-version 4", "--split-index"} {
		d := newDesk(t)
		for _, name := range []string{"ssh/config", "ssh/config.d/é", "ssh/id", "ssh/keys/id", "old/ssh/keys/notes"} {
			d.write(name, name)
		}
		d.write("bin/git", "#!/bin/sh\n: > "+d.home+"/ran")
		d.run(`git init -q; git add ssh/config ssh/config.d old; git update-index ` + form + `; ln -s work/ssh ~/.ssh
			chmod +x bin/git; git config core.fsmonitor "$PWD/bin/git"; git config include.path none`)
		t.Setenv("PATH", d.Workspace+"/bin:"+os.Getenv("PATH"))
		l := d.arranged()
		t.Setenv("PATH", strings.TrimPrefix(os.Getenv("PATH"), d.Workspace+"/bin:"))
		d.want(l, readable, "ssh/config", "ssh/config.d/é")
		d.want(l, hidden, "ssh/id", "ssh/keys/id")
		if hostfs.Present(d.home + "/ran") {
			t.Error("a program of the workspace's ran")
		}
	}
}
