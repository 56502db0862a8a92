package wsl

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// encodings are the forms in which builds of wsl.exe print a text.
func encodings(text string) [][]byte {
	text = strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
	return [][]byte{[]byte(text), []byte("\uFEFF" + text), wide, append([]byte{0xFF, 0xFE}, wide...)}
}

func TestDistrosAreReadInAnyLanguageAndEncoding(t *testing.T) {
	want := []Distro{{"Ubuntu-24.04", true, true, 2}, {"NAME", false, false, 1}}
	for _, table := range []string{
		"  NAME            STATE           VERSION\n* Ubuntu-24.04    Running         2\n  NAME            Stopped         1\n  New  Installing  2\n",
		"  NAME            STATUS          VERSION\n* Ubuntu-24.04    Wird ausgeführt 2\n  NAME            Beendet         1\n",
		"  名称 状态 版本\n* Ubuntu-24.04    正在运行  2\n  NAME  已停止  1\n",
	} {
		for i, raw := range encodings(table) {
			got := parseDistros(decode(encodings("Ubuntu-24.04\nNAME\n")[i]), decode(encodings("Ubuntu-24.04\n")[i]), decode(raw))
			if !slices.Equal(got, want) {
				t.Errorf("from %q: %v", raw, got)
			}
		}
	}
	if got := parseDistros("", "There are no running distributions.\n", "没有已安装的分发。\n"); got != nil {
		t.Errorf("prose was taken for %v", got)
	}
}

func TestADistroIsChosenByNameOrAsTheDefault(t *testing.T) {
	all := []Distro{{Name: "Debian"}, {Name: "Ubuntu", Default: true}}
	for name, want := range map[string]string{"debian": "Debian", "default": "Ubuntu", "Arch": `no distro named "Arch"; those installed are Debian, Ubuntu`} {
		if got, err := Choose(all, name); got.Name != want && (err == nil || !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("Choose(%s) = %v, %v", name, got, err)
		}
	}
	if _, err := Choose(nil, "default"); err == nil || !strings.Contains(err.Error(), "--install") {
		t.Errorf("with none installed: %v", err)
	}
}

func TestFailuresAreKnownByTheirTokenAlone(t *testing.T) {
	for said, want := range map[string]string{
		"不存在具有所提供名称的分发。\n错误代码: Wsl/Service/WSL_E_DISTRO_NOT_FOUND\n":                  "there is no distro named Arch",
		"Zugriff verweigert\nFehlercode: Wsl/E_ACCESSDENIED\n":                        "restricted token",
		"Error code: Wsl/Service/CreateInstance/CreateVm/HCS/0x80370102\n":            "turn virtualization on",
		"Le disque est plein.\nCode d'erreur : Wsl/Service/CreateInstance/E_ODDITY\n": "Le disque est plein. Code d'erreur : Wsl/Service/CreateInstance/E_ODDITY",
	} {
		for _, raw := range encodings(said) {
			if err := explain("Arch", raw, ""); messages.CodeOf(err) != messages.ScopeUnreachable || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gave %v", raw, err)
			}
		}
	}
	if err := explain("Arch", nil, "<3>WSL (9 - Relay) ERROR: CreateProcessCommon:640: execvpe(/bin/sh) failed: No such file\n"); err == nil {
		t.Error("a missing program went unexplained")
	}
	if err := explain("Arch", []byte("hello\n"), "sh: 1: oops\n"); err != nil {
		t.Errorf("a program's own failure was blamed on WSL: %v", err)
	}
}

func TestNoShellReadsACommand(t *testing.T) {
	spec, err := Exe{}.Target("Ubuntu").AsRoot().Command("/bin/echo", "$HOME; a", "")
	if want := []string{"-d", "Ubuntu", "-u", "root", "--cd", "~", "--exec", "/bin/echo", "$HOME; a", ""}; err != nil || !slices.Equal(spec.Args, want) {
		t.Errorf("got %q, %v", spec.Args, err)
	}
	for _, name := range []string{"", "My Distro", `a"b`} {
		if _, err := (Exe{}).Target(name).Command("true"); messages.CodeOf(err) != messages.InvalidArgument {
			t.Errorf("the name %q gave %v", name, err)
		}
	}
}

func TestConfIsReadAsWSLReadsIt(t *testing.T) {
	for text, want := range map[string]struct {
		root    string
		badLine int
	}{
		"":                                      {"none", 0},
		"[automount]\r\nroot = /win/ # why\r\n": {"/win/", 0},
		"# a\n\n [AutoMount] # b\n\tRoot=\"/a #b\" \n":   {"/a #b", 0},
		"[automount]\nroot=/first\nroot=/second":         {"/first", 0},
		"[automount]\nroot=/a\\\nb\\\\c":                 {`/ab\c`, 0},
		"[boot]\nroot=/other":                            {"none", 0},
		"[automount]\n; no comment\nroot=/late":          {"none", 2},
		"\uFEFF[automount]\nroot=/late":                  {"none", 1},
		"[automount]\nroot=/early\noptions=\"unclosed\n": {"/early", 3},
	} {
		c := ParseDistroConf(text)
		if got := c.Text("automount.root", "none"); got != want.root || c.BadLine != want.badLine {
			t.Errorf("%q gave %q and bad line %d", text, got, c.BadLine)
		}
	}
	for _, raw := range encodings("[wsl2]\nkernel=C:\\kernel\nlocalhostForwarding=False\n") {
		if c := ParseHostConf(raw); c.BadLine != 2 || c.Bool("wsl2.localhostForwarding", true) {
			t.Errorf("%q gave %+v", raw, c)
		}
	}
}

func TestDrivesAreFoundHoweverTheyAreMounted(t *testing.T) {
	const mountinfo = `61 40 8:32 / / rw,relatime - ext4 /dev/sdc rw
62 61 0:29 / /win/wsl rw shared:1 - tmpfs none rw
63 61 0:35 / /usr/lib/wsl/drivers ro - 9p drivers ro,aname=drivers;fmask=222
70 61 0:70 / /win/c rw,noatime - 9p C:\134 rw,aname=drvfs;path=C:\;uid=1000;symlinkroot=/win/,trans=fd
71 61 0:70 /Users/A\040B /home/a/my\040docs rw - 9p drvfs rw,aname=drvfs;path=C:\;uid=1000
72 61 0:71 / /nas rw - 9p unc rw,aname=drvfs;path=UNC\nas\our media;uid=1000
73 61 0:72 / /win/d rw - drvfs D:\134 rw,case=off
74 61 0:73 /0b6f7a52-1111-2222-3333-444455556666 /win/e rw - virtiofs drvfs rw
75 61 0:73 / /run/wsl/virtiofs-mounts/drvfs rw - virtiofs drvfs rw
76 61 0:74 / /data rw - virtiofs mount0 rw
77 61 8:48 / /win/f rw - ext4 /dev/sdd rw
`
	want := Mounts{Root: "/win", Drives: []paths.Drive{
		{Windows: `C:\`, Linux: "/win/c"},
		{Windows: `C:\Users\A B`, Linux: "/home/a/my docs"},
		{Windows: `\\nas\our media\`, Linux: "/nas"},
		{Windows: `D:\`, Linux: "/win/d"},
		{Windows: `E:\`, Linux: "/win/e"},
		{Linux: "/run/wsl/virtiofs-mounts/drvfs"},
	}}
	if diff := cmp.Diff(want, ParseMounts(mountinfo, "[automount]\nroot=/win/\n")); diff != "" {
		t.Error(diff)
	}
	if got := ParseMounts("", "").Root; got != "/mnt" {
		t.Errorf("the default root is %s", got)
	}
}
