package pluginhost

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// setupWith has every row, with these configs. A row whose config is "" is disabled.
func setupWith(configs map[string]string) *setup {
	request := &messages.ConfigureRequest{}
	for _, id := range config.RowIDs() {
		if json, given := configs[id]; !given {
			request.Rows = append(request.Rows, &messages.Row{Id: id, ConfigJson: "null"})
		} else if json != "" {
			request.Rows = append(request.Rows, &messages.Row{Id: id, ConfigJson: json})
		}
	}
	return newSetup(request)
}

func TestADistrosFolderIsKnownHoweverItIsSpelt(t *testing.T) {
	under := setupWith(map[string]string{config.AutoPresetRow: `{"windowsWorkspaces":["//wsl$/Ubuntu/home/Win (1)/", "\\\\wsl$\\Debian"]}`})
	all := newRoutes(under, map[string]bool{`\\wsl.localhost\Ubuntu\home\Win (1)\back`: false, `\\wsl.localhost\Debian\`: false, `\\wsl.localhost\Arch\x`: true, `C:\x`: false})
	for folder, want := range map[string]string{
		`\\wsl.localhost\Ubuntu\home\me`:           "wsl:Ubuntu",
		`\\WSL$\Ubuntu`:                            "wsl:Ubuntu",
		`\\?\UNC\wsl.localhost\Ubuntu\x`:           "wsl:Ubuntu",
		`//wsl.localhost/Ubuntu/home/Win (1)x`:     "wsl:Ubuntu",
		`\\wsl$\Ubuntu\home\win (1)`:               "wsl:Ubuntu",
		`\\wsl.localhost\UBUNTU\home\Win (1)`:      "",
		`\\?\unc\wsl$\ubuntu\home\Win (1)\deep`:    "",
		`\\wsl.localhost\Ubuntu\home\Win (1)\back`: "wsl:Ubuntu",
		`\\wsl.localhost\Debian\srv`:               "wsl:Debian",
		`\\wsl.localhost\Arch\x\y`:                 "",
		`\\wsl.localhost.example\share`:            "",
		`C:\x`:                                     "",
		`/home/me`:                                 "",
	} {
		got := ""
		if p := all.place(folder); p.scoped() {
			got = p.scope
		} else if scope := p.caller().GetScope(); scope != config.NoScope {
			t.Errorf("%s would be opened in %q", folder, scope)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}

func TestADrivesFolderIsKnownInAnyCase(t *testing.T) {
	for folder, want := range map[string]bool{`c:\SRC\é`: true, `\\?\C:\src\É\x`: true, `C:/src/é/`: true, `C:\src\éa`: false, `D:\src\é`: false} {
		if routeBelow(`C:\src\é`).pattern.MatchString(folder) != want {
			t.Errorf("%s: want %v", folder, want)
		}
	}
}

func TestDisabledRowsLeaveDistroFoldersOnTheHost(t *testing.T) {
	for _, off := range []map[string]string{{config.AutoPresetRow: ""}, {config.PresetRow: ""}, {config.ShellRow: "", config.FSRow: ""}} {
		if newRoutes(setupWith(off), nil).place(`\\wsl$\Ubuntu\x`).scoped() {
			t.Errorf("scoped without %v", off)
		}
	}
}

func TestAMistakeInTheFoldersRowLetsNoSessionOut(t *testing.T) {
	under := setupWith(map[string]string{config.FoldersRow: `{"folder":{"~/a":"local"}}`})
	err := under.mistaken(guardRows...)
	if !newRoutes(under, nil).place("/anywhere").scoped() || err == nil || !strings.Contains(err.Error(), "did you mean folders?") {
		t.Errorf("got %v", err)
	}
}

func TestAStateFileOfAnotherReleaseIsNeitherUsedNorReplaced(t *testing.T) {
	const later = `{"version":2,"onHost":{"x":true}}`
	file := &stateFile{path: filepath.Join(t.TempDir(), "state.json")}
	if err := os.WriteFile(file.path, []byte(later), 0o600); err != nil {
		t.Fatal(err)
	}
	err := file.change(func(s *state) { s.OnHost["y"] = true })
	if kept, _ := os.ReadFile(file.path); err == nil || string(kept) != later || len(file.get().OnHost) > 0 {
		t.Errorf("got %v, %s, %v", err, kept, file.get())
	}
}
