package paths

import (
	"cmp"
	"flag"
	"os"
	"path"
	"strings"
	"testing"

	"go.lsp.dev/uri"
	"pgregory.net/rapid"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")); err != nil {
		panic(err)
	}
	m.Run()
}

var ubuntu = WSL{Distro: "Ubuntu", Drives: []Drive{
	{`D:\work`, "/work"}, {`C:\`, "/win/c"}, {`D:\`, "/win/d"}, {`\\nas\media`, "/win/c/nas"}, {"", "/unnamed"},
}}

func TestWindowsPathsBecomeTheDistros(t *testing.T) {
	for given, want := range map[string]string{
		`\\wsl.localhost\Ubuntu\home\Me`:    "/home/Me",
		`\\WSL$\ubuntu\home\Me\`:            "/home/Me",
		`//wsl.localhost/UBUNTU/a//b/../c`:  "/a/c",
		`\\?\UNC\wsl.localhost\Ubuntu\a b`:  "/a b",
		`\\?\unc\wsl$\Ubuntu`:               "/",
		`\\wsl$\Ubuntu\..\Debian\x`:         "/Debian/x",
		"\\\\wsl$\\Ubuntu\\a\uF03Ab\uF05Cc": `/a:b\c`,
		`c:\Users\Me`:                       "/win/c/Users/Me",
		`C:/Users/../..`:                    "/win/c",
		`\\?\C:\x`:                          "/win/c/x",
		`D:`:                                "/win/d",
		`d:\WORK\x`:                         "/win/d/WORK/x",
		`\\NAS\Media\Film`:                  "/win/c/nas/Film",
		`/home/a\b`:                         `/home/a\b`,
		`//usr/bin`:                         "//usr/bin",
		`src/a.go`:                          "src/a.go",
		`C:x`:                               "C:x",
		``:                                  "",
		`\\wsl$\Debian\home`:                string(messages.FSOutsideDistro),
		`\\wsl$\Ubuntu-24.04\home`:          string(messages.FSOutsideDistro),
		`E:\x`:                              string(messages.FSNotFound),
		`\\nas\films\x`:                     string(messages.FSNotFound),
	} {
		got, err := ubuntu.ToLinux(given)
		if got = cmp.Or(string(messages.CodeOf(err)), got); got != want {
			t.Errorf("ToLinux(%s) = %s, want %s", given, got, want)
		}
	}
}

func TestLinuxPathsGetTheirWindowsNames(t *testing.T) {
	for given, want := range map[string]string{
		"/":            `\\wsl.localhost\Ubuntu\`,
		"/win/c":       `C:\`,
		"/win/C/x":     `\\wsl.localhost\Ubuntu\win\C\x`,
		"/win/cd":      `\\wsl.localhost\Ubuntu\win\cd`,
		"/mnt/c/x":     `\\wsl.localhost\Ubuntu\mnt\c\x`,
		"/win/c/nas/a": `\\nas\media\a`,
		"/work/a?":     "D:\\work\\a\uF03F",
		"/unnamed/a":   `\\wsl.localhost\Ubuntu\unnamed\a`,
		"a/b":          "a/b",
	} {
		if got := ubuntu.ToWindows(given); got != want {
			t.Errorf("ToWindows(%s) = %s, want %s", given, got, want)
		}
	}
}

func TestCaseCountsOnlyInsideADistro(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`C:\Work`, `\\?\c:/WORK/x`}:                    true,
		{`C:\Work`, `C:\Workshop`}:                      false,
		{`\\wsl$\ubuntu\a`, `//wsl.localhost/Ubuntu/a`}: true,
		{`\\wsl$\Ubuntu\a`, `\\wsl$\Ubuntu\A\x`}:        false,
		{`\\wsl$\Ubuntu\a`, `\\wsl$\Debian\a`}:          false,
		{`/a`, `/a`}:                                    false,
	} {
		if got := WithinWindows(pair[0], pair[1]); got != want {
			t.Errorf("WithinWindows(%s, %s) = %v", pair[0], pair[1], got)
		}
	}
}

func TestVSCodesURLKeepsAnAwkwardName(t *testing.T) {
	if got, want := VSCodeURL("Ubuntu", "/home/a #b"), "vscode://vscode-remote/wsl+Ubuntu/home/a%20%23b"; got != want {
		t.Errorf("VSCodeURL = %s, want %s", got, want)
	}
}

func anyLinuxPath(extra ...string) *rapid.Generator[string] {
	pieces := append([]string{"/", "/", "a", "A", "c", " ", ".", "é", "文", "😀", "#", "%", "$", `\`, ":", "*", "?", `"`, "<", "|", "\n"}, extra...)
	return rapid.Custom(func(t *rapid.T) string {
		top := rapid.SampledFrom([]string{"/", "/mnt/", "/mnt/c/", "/c/", "/win/d/"}).Draw(t, "top")
		return path.Clean(top + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, "pieces"), ""))
	})
}

func TestEveryLinuxPathSurvivesEverySpellingOnWindows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := AutomountedWSL("Ubuntu", rapid.SampledFrom([]string{"/mnt", "/", "/win/"}).Draw(t, "root"))
		linux := anyLinuxPath("\xff").Draw(t, "linux")
		windows := w.ToWindows(linux)
		if strings.ContainsAny(windows[2:], "/:*?\"<>|\n") {
			t.Fatalf("Windows would refuse %q", windows)
		}
		spellings := []string{windows, strings.ReplaceAll(windows, `\`, "/"), windows + `\`}
		if rest, shared := strings.CutPrefix(windows, `\\wsl.localhost\Ubuntu`); shared {
			spellings = append(spellings, `\\wsl$\UBUNTU`+rest, `\\?\UNC\wsl.localhost\ubuntu`+rest, `\\?\UNC\WSL$\Ubuntu`+rest)
		} else {
			spellings = append(spellings, `\\?\`+windows, strings.ToLower(windows[:1])+windows[1:])
		}
		for _, spelt := range spellings {
			if back, err := w.ToLinux(spelt); back != linux || err != nil {
				t.Fatalf("%q came back through %q as %q, %v", linux, spelt, back, err)
			}
			if !strings.EqualFold(CleanWindows(spelt), windows) || !WithinWindows(w.ToWindows(linux), spelt) {
				t.Fatalf("%q is not taken for %q", spelt, windows)
			}
		}
	})
}

func TestEveryPathSurvivesALanguageServersURI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		windows := AutomountedWSL("Ubuntu", "/mnt").ToWindows(anyLinuxPath().Draw(t, "linux"))
		written := string(uri.FileFor(uri.PlatformWindows, windows))
		if back := CleanWindows(uri.FsPathFor(uri.URI(written), uri.PlatformWindows, false)); back != windows {
			t.Fatalf("%q came back through %s as %q", windows, written, back)
		}
	})
}
