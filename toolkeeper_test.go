package toolkeeper_test

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// TestMain keeps the example, which uses the defaults, away from the user's own files.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "toolkeeper-home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "AppData", "LocalAppData"} {
		os.Setenv(name, home)
	}
	os.Unsetenv("TOOLKEEPER_CONFIG")
	m.Run()
}

func newKeeper(t *testing.T) *toolkeeper.Keeper {
	keeper, err := toolkeeper.New(toolkeeper.Options{CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := keeper.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return keeper
}

func TestClosingOneKeeperLeavesAnother(t *testing.T) {
	closed := newKeeper(t)
	sessions := map[messages.Code]*toolkeeper.Session{}
	for code, keeper := range map[messages.Code]*toolkeeper.Keeper{messages.Closed: closed, messages.FSNotFound: newKeeper(t)} {
		session, err := keeper.Session(toolkeeper.SessionOptions{Workspace: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		sessions[code] = session
	}
	if err := closed.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	for want, session := range sessions {
		if _, err := session.Do(t.Context(), &messages.DiagnosticsRequest{FilePath: "missing.go"}); messages.CodeOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAMissingWorkspaceIsRefused(t *testing.T) {
	_, err := newKeeper(t).Session(toolkeeper.SessionOptions{Workspace: filepath.Join(t.TempDir(), "missing")})
	if messages.CodeOf(err) != messages.FSNotFound {
		t.Errorf("got %v", err)
	}
}
