package toolkeeper_test

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/toolkeeper-dev/toolkeeper"
	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/supervisor"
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

func TestCloseLeavesNothingBehind(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	cache, registry := t.TempDir(), prometheus.NewPedanticRegistry()
	open := func(name string) (*toolkeeper.Keeper, error) {
		return toolkeeper.New(toolkeeper.Options{CacheDir: cache, Role: "test", Registerer: prometheus.WrapRegistererWith(prometheus.Labels{"tree": name}, registry)})
	}
	left := func() (sockets []string, families int) {
		sockets, _ = filepath.Glob(filepath.Join(cache, "run", "*", "*"))
		gathered, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		return sockets, len(gathered)
	}
	one, err1 := open("one")
	two, err2 := open("two")
	if _, clash := open("one"); err1 != nil || err2 != nil || clash == nil {
		t.Fatalf("got %v, %v and %v", err1, err2, clash)
	}
	one.Supervise(toolkeeper.ChildOptions{Name: "clock", New: func() supervisor.Child { return clock{} }})
	if sockets, families := left(); len(sockets) != 2 || families == 0 {
		t.Errorf("there are the sockets %v, and %d metrics", sockets, families)
	}
	if err := errors.Join(one.Close(t.Context()), two.Close(t.Context()), two.Close(t.Context())); err != nil {
		t.Error(err)
	}
	if sockets, families := left(); len(sockets)+families > 0 {
		t.Errorf("it left the sockets %v, and %d metrics", sockets, families)
	}
}
