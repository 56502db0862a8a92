package config

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// settled reads rows given as "ID JSON", and requires the same outcome in the reverse order.
func settled(t *testing.T, lines ...string) (Scope, *ScopeRows) {
	t.Helper()
	var all []RawRow
	for _, line := range lines {
		id, config, _ := strings.Cut(line, " ")
		if err := Default().ReadRow(id, []byte(config)); err != nil {
			t.Fatal(err)
		}
		all = append(all, RawRow{id, config})
	}
	c, reversed := Default(), Default()
	rows := c.ReadScopeRows(all)
	slices.Reverse(all)
	if again := reversed.ReadScopeRows(all); !reflect.DeepEqual(rows, again) || !sameSettings(c.Scope, reversed.Scope) {
		t.Fatalf("the order of the rows matters:\n%+v\n%+v", c.Scope, reversed.Scope)
	}
	return c.Scope, rows
}

func TestRowsThatDisagreeGiveTheStricterSandbox(t *testing.T) {
	for _, c := range []struct {
		rows     []string
		want     func(*Scope)
		reported []string
	}{
		{[]string{`wsl-shell {"sandbox":false}`}, func(s *Scope) { s.Sandbox = false }, nil},
		{[]string{`wsl-shell {"sandbox":false}`, `wsl-fs {"sandbox":false}`}, func(s *Scope) { s.Sandbox = false }, nil},
		{[]string{`wsl-fs {"sandbox":false}`}, func(*Scope) {}, []string{"wsl-fs.sandbox"}},
		{[]string{`fs-routing {"sandbox":false}`}, func(*Scope) {}, []string{"fs-routing.sandbox"}},
		{[]string{`wsl-shell {"sandbox":false}`, `wsl-fs {"sandbox":true}`}, func(*Scope) {}, []string{"wsl-shell.sandbox"}},
		{[]string{`wsl-shell {"network":true}`, `wsl-fs {"network":false}`}, func(s *Scope) { s.Network = false }, []string{"wsl-shell.network"}},
		{[]string{`fs-routing {"maskWindowsDrive":true}`}, func(s *Scope) { s.WSL.MaskWindowsDrive = true }, nil},
		{[]string{`wsl-shell {"interopVisibility":"visible"}`, `wsl-fs {"maskWindowsDrive":true}`}, func(s *Scope) { s.WSL.MaskWindowsDrive = true }, []string{"wsl-shell.interopVisibility"}},
		{[]string{`workspace-files-wsl {"maxLines":9}`}, func(*Scope) {}, []string{"workspace-files-wsl.maxLines"}},
		{[]string{`wsl-fs {"restrictToDistro":false}`}, func(s *Scope) { s.WSL.RestrictToDistro = false }, nil},
		{[]string{`wsl-shell {"socketIsolation":"OFF"}`, `wsl-fs {"socketIsolation":"session-bus"}`}, func(s *Scope) { s.SocketIsolation = "session-bus" }, []string{"wsl-shell.socketIsolation"}},
		{[]string{`wsl-shell {"writableRoots":["/a","/b"]}`, `wsl-fs {"writableRoots":["/b/","/a"]}`}, func(s *Scope) { s.WritableRoots = []string{"/a", "/b"} }, nil},
		{[]string{`wsl-shell {"writableRoots":["/a","/b"]}`, `wsl-fs {"writableRoots":["/b"]}`}, func(s *Scope) { s.WritableRoots = []string{"/b"} }, []string{"wsl-shell.writableRoots"}},
		{[]string{`wsl-fs {"writableRoots":["/b"]}`}, func(*Scope) {}, []string{"wsl-fs.writableRoots"}},
		{[]string{`wsl-shell {"distro":""}`, `wsl-fs {"distro":"Debian"}`}, func(s *Scope) { s.WSL.Distro = "Debian" }, nil},
		{[]string{`wsl-shell {"distro":"Arch"}`, `wsl-fs {"distro":"Debian"}`}, func(s *Scope) { s.WSL.Distro = "Arch" }, []string{"wsl-fs.distro"}},
		{[]string{`subprocess-wsl {"distro":"Arch","forwardEnv":["A"],"hostSessions":false}`}, func(*Scope) {}, []string{"subprocess-wsl.distro", "subprocess-wsl.forwardEnv", "subprocess-wsl.hostSessions"}},
		{[]string{`wsl-shell {"agent":false}`, `auto-preset {"preset":"mine","attempts":6}`}, func(*Scope) {}, []string{"auto-preset.preset", "wsl-shell.agent"}},
		{[]string{`wsl-preflight {"startup":false,"wslPath":"other.exe"}`, `fs-routing {"wslPath":"wsl.exe"}`}, func(s *Scope) { s.WSL.Preflight.Startup, s.WSL.Path = false, "other.exe" }, nil},
	} {
		got, rows := settled(t, c.rows...)
		want := defaultScope()
		c.want(&want)
		var reported []string
		for _, line := range rows.Unapplied {
			reported = append(reported, strings.Split(line, ": ")[1])
		}
		if !sameSettings(got, want) || !slices.Equal(reported, c.reported) {
			t.Errorf("%v:\ngot  %+v\nwant %+v\n%q", c.rows, got, want, rows.Unapplied)
		}
	}
}

func TestThePresetsNestedRowsTakeEffect(t *testing.T) {
	scope, rows := settled(t, `wsl-shell {"timeoutMs":5}`, `preset-wsl {"id":"wsl","order":2,"plugins":[
		{"id":"wsl-env","name":"cordis:group","group":true,"isolate":{"shell":true},"config":[
			{"id":"mine","name":"dsh-plugin-wsl-env","config":{"distro":"","maskWindowsDrive":true,"timeoutMs":9}},
			{"id":"wsl-fs","config":{"substrate":"agent","diffBasisMaxBytes":7}},
			{"id":"tool-web","disabled":true}]}]}`)
	if !scope.WSL.MaskWindowsDrive || scope.DiffBasisMaxBytes != 7 || scope.TimeoutMs != 5 {
		t.Errorf("got %+v", scope)
	}
	if u := rows.Unapplied; len(u) != 2 || !strings.Contains(u[0], "preset-wsl.wsl-shell.timeoutMs") || !strings.HasSuffix(u[1], ": tool-web") {
		t.Errorf("got %q", u)
	}
}

func TestTheDeepestFolderComesFirst(t *testing.T) {
	home := isolate(t)
	_, rows := settled(t, `session-scopes {"folders":{"~/a":"local","~/a/b/":{"scope":"ssh:dev","path":"/srv/b/"}}}`)
	want := []ScopedFolder{{filepath.Join(home, "a", "b"), "ssh:dev", "/srv/b"}, {filepath.Join(home, "a"), "local", ""}}
	if !slices.Equal(rows.Folders, want) {
		t.Errorf("got %+v", rows.Folders)
	}
}

func TestMistakesInTheScopeRowsAreNamed(t *testing.T) {
	isolate(t)
	for line, want := range map[string]string{
		`preset-wsl {"plugins":[{"id":"wsl-shell","config":{"networks":false}}]}`: "preset-wsl.wsl-shell.networks: unknown key; did you mean network?",
		`preset-wsl {"plugins":[{"id":"wsl-fs","config":{"substrate":"share"}}]}`: "share is refused",
		`preset-wsl {"plugins":[{"id":"wsl-fs","disabled":true}]}`:                "disable the top-level row wsl-fs",
		`preset-wsl {"plugins":[7]}`:                                              "expected a mapping",
		`fs-routing {"sandbox":"maybe"}`:                                          "expected true or false",
		`auto-preset {"windowsWorkspaces":["C:\\src"]}`:                           "is not in a distro",
		`session-scopes {"folders":{"src":"local"}}`:                              `"src"`,
		`session-scopes {"folders":{"~/src":null}}`:                               "give a scope",
		`session-scopes {"folders":{"~/src":{"scope":"ssh:a","path":"~/x"}}}`:     "starts with /",
	} {
		id, config, _ := strings.Cut(line, " ")
		if err := Default().ReadRow(id, []byte(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}
