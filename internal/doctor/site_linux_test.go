package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// madeUpSite is a distro whose system files and programs are only those given.
// A text that starts with -> is a link.
func madeUpSite(t *testing.T, scopeKeys string, files map[string]string) *Site {
	root := t.TempDir()
	for name, content := range files {
		err := os.MkdirAll(filepath.Dir(root+name), 0o755)
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			err = cmp.Or(err, os.Symlink(root+target, root+name))
		} else {
			err = cmp.Or(err, os.WriteFile(root+name, []byte(content), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{"PATH": root + "/work/bin:" + root + "/bin", "HOME": root, "USER": "me", "XDG_RUNTIME_DIR": root + "/run/user"} {
		t.Setenv(name, value)
	}
	c, err := config.Parse("config.yaml", []byte("scope: {"+scopeKeys+"}"))
	host, hostErr := env.NewHost(root+"/cache", zerolog.Nop())
	if err := cmp.Or(err, hostErr); err != nil {
		t.Fatal(err)
	}
	return &Site{
		Config: c, Env: host, Caller: &messages.Caller{Workspace: root + "/work"}, root: root,
		visit: &messages.DoctorVisit{Distro: "Ubuntu", Sections: Sections},
		probe: func() error { return errors.New("setting up uid map: Permission denied") },
		trial: func() (*trial, error) { return nil, errors.New("no sandbox") },
	}
}

func (s *Site) runOne(ctx context.Context, id string) *messages.DoctorCheck {
	return runAll(ctx, s, slices.DeleteFunc(siteChecks(), func(c check[*Site]) bool { return c.id != id }))[0]
}

func TestEachFaultOfAMachineIsNamedWithItsRemedy(t *testing.T) {
	type files = map[string]string
	const limits, booted = "maxMemoryMb: 512", "/run/systemd/system/x"
	for _, c := range []struct {
		id, keys     string
		files        files
		status, says string
	}{
		{"sandbox.bwrap", "", files{"/bin/apt-get": ""}, StatusFail, `wsl.exe -d Ubuntu -u root --exec sh -c "apt-get update && apt-get install -y bubblewrap"`},
		{"sandbox.bwrap", "sandbox: false", files{"/bin/dnf": ""}, StatusWarn, "dnf install -y bubblewrap"},
		{"sandbox.bwrap", "", nil, StatusFail, "the system's package manager"},
		{"sandbox.bwrap", "", files{"/bin/bwrap": "", "/work/bin/bwrap": ""}, StatusWarn, "where a sandbox can write"},
		{"sandbox.bwrap-usable", "", files{"/bin/bwrap": "", "/work/bin/bwrap": ""}, StatusSkipped, "needs sandbox.bwrap"},
		{"functional.exec", "", files{"/bin/bwrap": "", "/work/bin/systemd-run": ""}, StatusSkipped, "needs sandbox.bwrap"},
		{"sandbox.bwrap-usable", "", files{"/bin/bwrap": ""}, StatusFail, "reinstalling will not help"},
		{"sandbox.bwrap-usable", "", files{"/bin/bwrap": "", "/proc/sys/user/max_user_namespaces": "0\n"}, StatusFail, "sysctl -w user.max_user_namespaces="},
		{"sandbox.apparmor", "", files{"/bin/bwrap": "", appArmorLimit: "1\n"}, StatusFail, "apparmor_parser -r"},
		{"sandbox.apparmor", "", files{"/bin/bwrap": "", appArmorLimit: "0\n"}, StatusOK, "no limit"},
		{"functional.sandbox", "", files{"/bin/bwrap": ""}, StatusSkipped, "needs sandbox.bwrap-usable"},
		{"sandbox.grants", `writableRoots: ["/no/such/it's"]`, nil, StatusFail, `mkdir -p '/no/such/it''s'`},
		{"sandbox.isolation", "sandbox: false", nil, StatusWarn, "there is none"},
		{"tools.rg", "", files{"/bin/pacman": ""}, StatusWarn, "pacman -S --needed --noconfirm ripgrep"},
		{"session.systemd", "", nil, StatusInfo, "do not need it"},
		{"session.systemd", limits, nil, StatusWarn, "systemd=true under [boot]"},
		{"session.user-manager", limits, files{booted: ""}, StatusWarn, "loginctl enable-linger"},
		{"session.systemd-run", limits, files{booted: ""}, StatusWarn, "not in the PATH"},
		{"session.linger", limits, files{booted: "", "/var/lib/systemd/linger/me": ""}, StatusOK, "on"},
		{"distro.wsl-conf-boot", "", files{"/etc/wsl.conf": "[boot]\r\nsystemd=true\r\n"}, StatusWarn, "wsl.exe --terminate Ubuntu"},
		{"distro.wsl-conf-boot", "", files{"/etc/wsl.conf": "[boot]\n;why\nsystemd=true"}, StatusWarn, "line 2"},
		{"distro.wsl-conf-interop", "interopVisibility: disabled", nil, StatusWarn, "enabled=false under [interop]"},
		{"distro.wsl-conf-interop", "interopVisibility: disabled", files{"/etc/wsl.conf": "[interop]\nenabled=false"}, StatusOK, "cannot be started"},
		{"distro.wsl-conf-automount", "", files{"/etc/wsl.conf": "[automount]\nroot=/win/"}, StatusWarn, "no drive is mounted in /win"},
		{"distro.dns", "", files{resolvConf: "->/mnt/wsl/resolv.conf"}, StatusWarn, "which is missing"},
		{"distro.dns", "", files{resolvConf: "# nameserver 192.0.2.1", "/etc/wsl.conf": "[network]\ngenerateResolvConf=false"}, StatusWarn, "remove generateResolvConf"},
		{"distro.dns", "", files{resolvConf: "nameserver 192.0.2.1\n"}, StatusOK, "nothing was looked up"},
		{"distro.dns", "network: false", nil, StatusSkipped, "no network"},
		{"agent.home-writable", "", files{"/cache": "a file is in the way"}, StatusFail, "not a directory"},
	} {
		got := madeUpSite(t, c.keys, c.files).runOne(t.Context(), c.id)
		if got.GetStatus() != c.status || !strings.Contains(got.GetDetail()+got.GetRemedy(), c.says) || got.GetStatus() == StatusFail && got.GetRemedy() == "" {
			t.Errorf("with %q and %v: %v\nwant %s, saying %q", c.keys, c.files, got, c.status, c.says)
		}
	}
}

// leaky runs commands with no sandbox.
type leaky struct{ Session }

func (leaky) Call(ctx context.Context, _ string, request proto.Message) (proto.Message, error) {
	argv := request.(*messages.ShellRunRequest).GetArgv()
	return &messages.ShellRunResult{}, exec.CommandContext(ctx, argv[0], argv[1:]...).Run()
}

func TestASandboxThatDoesNotHoldFails(t *testing.T) {
	s := madeUpSite(t, "", map[string]string{"/bin/bwrap": "", "/trial/workspace/x": ""})
	s.probe = func() error { return nil }
	s.trial = func() (*trial, error) {
		return &trial{Session: leaky{}, folder: s.root + "/trial", workspace: s.root + "/trial/workspace"}, nil
	}
	if got := s.runOne(t.Context(), "functional.sandbox"); got.GetStatus() != StatusFail || !strings.Contains(got.GetDetail(), "wrote outside") {
		t.Error(got)
	}
}

func TestOnlyKnownPackagesAreInstalled(t *testing.T) {
	for manager, name := range map[string]string{"apt-get": "git; id", "brew": "git"} {
		if line, err := installLine(manager, []string{name}); err == nil {
			t.Errorf("it would run %s", line)
		}
	}
}
