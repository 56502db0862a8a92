//go:build unix

package edit

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/textfile"
)

func TestGitApplyMakesTheSameFilesAsACommit(t *testing.T) {
	before := files{
		"crlf": "a\r\nb\r\n", "bom": textfile.BOM + "a\n", "unended": "a\nb", "a b/é 漢.go": "a\n", "odd\"\n\\name": "a\n",
		"empty": "", "gone": "a\r\n", "old name": "a\nb\n", "long": strings.Repeat("same\nother\n\n", 400),
	}
	f := newFixture(t, before)
	f.must(errors.Join(f.delete("gone"), f.rename("old name", "d/new name"), f.create("d/made")))
	for _, name := range []string{"crlf", "bom", "unended", "a b/é 漢.go", "odd\"\n\\name", "empty", "d/new name", "d/made"} {
		f.must(f.prepend(name, "x\n"))
	}
	var scattered edits
	for line := uint32(0); line < 1200; line += 9 {
		scattered = append(scattered, at(line, 0, line, 0, "x"))
	}
	f.must(f.edit("long", scattered...))
	var patch strings.Builder
	for _, file := range Describe(f.Plan(), f.workspace) {
		patch.WriteString(file.GetDiff())
	}
	f.must(f.commit())

	patched := newFixture(t, before)
	git := exec.CommandContext(t.Context(), "git", "apply")
	git.Dir, git.Stdin = patched.workspace, strings.NewReader(patch.String())
	git.Env = []string{"HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + patched.path("..")}
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, output, &patch)
	}
	patched.expect(f.onDisk())
}

func TestDescribeNamesEachChange(t *testing.T) {
	f := newFixture(t, files{"a": "a\n", "d/b": "b", "binary": "\x00", "hollow": folder})
	f.must(errors.Join(f.prepend("a", "x"), f.rename("d", "e"), f.delete("binary"), f.delete("hollow"), f.create("n/c")))
	var got []string
	for _, file := range Describe(f.Plan(), f.workspace) {
		got = append(got, fmt.Sprintf("%s %s <%s> %d %s", file.GetChange(), file.GetPath(), file.GetOldPath(), file.GetEdits(), file.GetDiff()))
	}
	want := []string{
		"modified a <> 1 --- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+xa\n",
		"deleted binary <> 0 ", "moved e/b <d/b> 0 ", "deleted hollow <> 0 ", "created n/c <> 0 ",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}
