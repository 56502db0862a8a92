//go:build linux

package scope

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

// listen makes a socket on the machine, and returns a command that connects to it.
func (m *machine) listen(path string) string {
	address, peer := m.path(path), path
	if name, abstract := strings.CutPrefix(path, "@"); abstract {
		address, peer = path, `\0`+name
	} else {
		check(m.T, os.MkdirAll(filepath.Dir(address), 0o755))
	}
	listener, err := net.Listen("unix", address)
	check(m.T, err)
	m.Cleanup(func() { listener.Close() })
	m.write(nil)
	return `perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => "` + peer + `") or die "$!\n"'`
}

// bystander starts a process of the user's outside any scope, and returns its id.
func (m *machine) bystander() string {
	command := m.command("sh", "-c", "echo $$; exec cat")
	stdin, stdout := must(command.StdinPipe()), must(command.StdoutPipe())
	check(m.T, command.Start())
	m.Cleanup(func() {
		stdin.Close()
		check(m.T, command.Wait())
	})
	return strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))
}

func TestEachHoleIsClosedUntilItIsOpenedByName(t *testing.T) {
	m := newMachine(t, rig.Files{
		home + "/.ssh/id_ed25519": "secret", home + "/.netrc": "secret", home + "/.claude/ide/1.lock": "secret",
		home + "/.config/toolkeeper/config.yaml": "#secret", home + "/.cache/toolkeeper/journal/note": "secret",
	})
	m.outside("git init -q")
	master, terminal, err := pty.Open()
	check(t, err)
	defer master.Close()
	defer terminal.Close()
	check(t, os.Chown(terminal.Name(), m.uid, -1))

	holes := map[string][]string{
		"session-bus":      {m.listen(m.runtime() + "/bus")},
		"system-bus":       {m.listen("/run/dbus/system_bus_socket")},
		"containers":       {m.listen("/run/docker.sock"), m.listen(m.runtime() + "/podman/podman.sock"), m.listen(home + "/.docker/run/docker.sock")},
		"abstract-sockets": {m.listen("@" + filepath.Base(m.dir))},
		"host-tmp":         {m.listen("/tmp/tmux-1/default")},
		"interop":          {m.listen("/run/WSL/1_interop")},
		"signals":          {"kill -CONT " + m.bystander()},
		"terminal-input":   {"echo > " + terminal.Name()},
		"git-hooks":        {"touch .git/hooks/pre-push"},
		"git-config":       {"git config core.pager cat", "echo >> .git/config"},
		"ide-locks":        {"grep secret ~/.claude/ide/1.lock"},
		"toolkeeper":       {"grep secret ~/.config/toolkeeper/config.yaml", "grep secret ~/.cache/toolkeeper/journal/note", "cat " + strings.TrimPrefix(m.configured(""), "--config=")},
		"credentials":      {"grep secret ~/.ssh/id_ed25519", "grep secret ~/.netrc"},
	}
	unconfined, confined := m.connect("", "--mode=danger-full-access"), m.connect("")
	if strings.Contains(confined.call("shell_run", rig.Args{"command": "true"}), "this kernel cannot close abstract sockets") {
		delete(holes, "abstract-sockets")
	}
	for grant, commands := range holes {
		granted := m.connect("scope: {allow: [" + grant + "]}")
		granted.run("true", "the configuration opens "+grant)
		for _, command := range commands {
			unconfined.run(command, "exit 0")
			confined.run(command, "exit ", "!exit 0")
			granted.run(command, "exit 0")
		}
		// A grant opens nothing else.
		for other, commands := range holes {
			if other != grant {
				granted.run(commands[0], "exit ", "!exit 0")
			}
		}
		check(t, granted.Close())
	}

	// A socket that is made anew, or made later, stays out of reach.
	check(t, os.Remove(m.path("/run/docker.sock")))
	for _, late := range []string{m.listen("/run/docker.sock"), m.listen("/run/WSL/2_interop")} {
		unconfined.run(late, "exit 0")
		confined.run(late, "!exit 0")
	}
	confined.run("echo x > /proc/1/fd/1", "!exit 0")
	confined.run("kill -TERM 1; kill -KILL 1; echo alive", "alive")
}

func TestOnlyTheModesFoldersCanBeWritten(t *testing.T) {
	m := newMachine(t, rig.Files{home + "/other/a": "a", home + "/granted/a": "a", "a": "a", "/tmp/hosts": "host"})
	m.outside("ln -s ../other link")
	writing, reading := m.connect("scope: {writableRoots: [~/granted]}"), m.connect("scope: {writableRoots: [~/granted]}", "--mode=read-only")

	writing.run("touch new ~/granted/new /tmp/own && ls /tmp", "exit 0", "own", "!hosts", "enforcement is partial", "the network is open")
	writing.run("ls /tmp/own", "exit 0", "!enforcement")
	for _, path := range []string{home + "/other/a", "../other/new/deep", "link/a"} {
		writing.run("mkdir -p $(dirname "+path+") && echo x > "+path, "!exit 0", "scope.writableRoots")
		writing.call("fs_write", rig.Args{"path": path, "content": "x"}, "FS_SANDBOX_DENIED", "scope.writableRoots")
	}
	for _, path := range []string{"a", home + "/granted/a"} {
		reading.run("echo x > "+path, "!exit 0", "the session is read-only")
		reading.call("fs_edit", rig.Args{"path": path, "old_text": "a", "new_text": "x"}, "FS_SANDBOX_DENIED", "read-only")
	}
	if all := m.read("a") + m.read(home+"/other/a") + m.read(home+"/granted/a"); all != "aaa" || m.has("/tmp/own") || m.has(home+"/other/new") || !m.has("new") {
		t.Errorf("the files hold %q", all)
	}
	for root, cause := range map[string]string{"~/missing": "not a folder", workspace + "/link": "symbolic link"} {
		m.connect("scope: {writableRoots: ['"+root+"']}").run("true", "SANDBOX_INVALID_ROOT", cause)
	}
}

func TestSecretsStayHiddenFromEveryTool(t *testing.T) {
	m := newMachine(t, rig.Files{
		home + "/.docker/config.json": `{"auth":"secret"}`, home + "/.aws/credentials": "secret", home + "/.kube/config": "granted",
		home + "/.npmrc": "registry=http://127.0.0.1:9/\n//127.0.0.1:9/:_authToken=secret\n",
	})
	m.outside("ln -s ~/.docker/config.json linked.json")
	m.variables = []string{"SOME_API_KEY=secret", "GH_TOKEN=forwarded", "KEYBOARD=plain"}
	c := m.connect("scope: {readableRoots: [~/.kube], forwardEnv: [GH_TOKEN]}")
	for _, path := range []string{"~/.docker/config.json", "linked.json", "~/.aws/credentials"} {
		c.call("fs_read", rig.Args{"path": path}, "FS_SANDBOX_DENIED", "scope.allow: [credentials]")
	}
	c.call("fs_list", rig.Args{"path": "~/.aws"}, "FS_SANDBOX_DENIED")
	c.call("fs_grep", rig.Args{"path": "~", "pattern": "secret"}, "no line matches")
	c.run("cat ~/.kube/config ~/.npmrc; env", "granted", "registry=", "GH_TOKEN=forwarded", "KEYBOARD=plain", "!secret")

	// These come after the sandbox was made, and one replaces a file that it had covered.
	c.run("sleep 1000 &")
	m.outside("mkdir -p ~/.claude/ide ~/.ssh; cd; echo secret | tee .claude/ide/2.lock .ssh/id .netrc new >/dev/null; mv new .docker/config.json")
	c.run("cat ~/.claude/ide/2.lock ~/.ssh/id ~/.netrc ~/.docker/config.json; ps ax -o args", "!secret", "sleep 1000")
}

func TestSecretsStayHiddenWhereVariablesMoveThem(t *testing.T) {
	m := newMachine(t, rig.Files{
		home + "/xdg/gh/hosts.yml": "secret", home + "/xdg/other": "plain", home + "/rust/credentials.toml": "secret", home + "/kube2": "secret",
		home + "/.gradle/gradle.properties": "a mirror",
	})
	m.variables = []string{
		"XDG_CONFIG_HOME=" + home + "/xdg", "CARGO_HOME=" + home + "/rust", "KUBECONFIG=/missing:" + home + "/kube2", "NETRC=/dev/null", "GNUPGHOME=" + home,
		"PGPASSWORD=secret", "MYSQL_PWD=secret", "DB_PASS=secret", "GITHUB_PAT=secret", "COMPASS=north",
	}
	m.connect("").run("cat ~/xdg/gh/hosts.yml ~/xdg/other ~/rust/* $CARGO_HOME/* ~/kube2 $GRADLE_USER_HOME/*; env; true >/dev/null",
		"exit 0", "plain", "a mirror", "COMPASS=north", "!secret")
}

func TestGitCommitsWhileItsHooksAndConfigStayPut(t *testing.T) {
	m := newMachine(t, rig.Files{"a": "a"})
	m.outside("git init -q; rm -r .git/hooks; git add a; git commit -qm first; git worktree add -q ../linked")
	c := m.connect("")
	c.run("git status --porcelain; echo b > a; git commit -qam second; git switch -qc topic; git stash list; git log --oneline", "exit 0", "second", "!??")
	c.run("git remote add origin .", "!exit 0", "scope.allow: [git-config]")
	c.run("touch .git/hooks/pre-commit", "!exit 0", "scope.allow: [git-hooks]")
	c.call("fs_write", rig.Args{"path": ".git/hooks/pre-commit", "content": "x"}, "FS_SANDBOX_DENIED", "[git-hooks]")
	c.call("fs_write", rig.Args{"path": ".git/config", "content": "x"}, "FS_SANDBOX_DENIED", "[git-config]")
	rename := func(path string) string { return `perl -e 'rename "` + path + `", "` + path + `.old" or die'` }
	for _, swap := range []string{rename(".git"), rename(".git/hooks"), rename(".git/worktrees"), "echo /tmp > .git/worktrees/linked/commondir"} {
		c.run(swap, "!exit 0")
	}
	c.run("echo ../planted > .git/commondir", ".git/commondir was removed")

	// git replaces the file, which drops its mount. The job must not be the price.
	job := c.job("sleep 1000")
	m.outside("git config user.name outside")
	c.run("echo '[core] fsmonitor = planted' >> .git/config", "!exit 0")
	c.run("git config user.name", "outside")
	c.call("shell_job", rig.Args{"job_id": job}, "running")

	linked := m.connect("", "--workspace=../linked")
	linked.run("echo c > a; git commit -qam third", "exit 0")
	for _, swap := range []string{"git config a.b c", "echo gitdir: /tmp > .git", "touch ../project/a", "touch ../project/.git/hooks/x"} {
		linked.run(swap, "!exit 0")
	}
	expect(t, m.outside("git status --porcelain; git log --all --oneline; cat .git/config; ls .git"), "third", "!??", "!planted", "!commondir")

	// A .git file that a command wrote earlier buys no access to another repository.
	m.outside("mkdir ../forged; echo gitdir: " + workspace + "/.git/worktrees/linked > ../forged/.git")
	m.connect("", "--workspace=../forged").run("touch ../project/.git/x", "!exit 0")
}

func TestWithoutNsenterALooseGuardCostsARestartAndNoCall(t *testing.T) {
	m := newMachine(t, nil)
	m.outside("git init -q; mkdir ~/bin; ln -s /usr/bin/bwrap /bin/sh ~/bin")
	c := dial(t, m.command("env", "PATH="+home+"/bin", binary, "mcp", "--scope=local"))
	job := c.job("sleep 1000")
	m.outside("git config user.name outside")
	c.run("echo >> .git/config", "!exit 0", "Read-only", "the scope was restarted", job)
}

func TestTheNetworkCanBeClosedAndNamesStillResolve(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	connect := fmt.Sprintf("exec 3<>/dev/tcp/localhost/%d", listener.Addr().(*net.TCPAddr).Port)
	m := newMachine(t, rig.Files{"/run/systemd/resolve/stub-resolv.conf": "nameserver 127.0.0.53"})
	m.connect("").run("cat /etc/resolv.conf /run/systemd/resolve/stub-resolv.conf && "+connect, "exit 0", "127.0.0.53")
	m.connect("scope: {network: false}").run(connect, "!exit 0", "scope.network: true", "!the network is open")
}

func TestWithoutAWorkingSandboxNothingRuns(t *testing.T) {
	m := newMachine(t, rig.Files{home + "/broken/bwrap": "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1", "bin/bwrap": "#!/bin/sh\n: > ran"})
	m.outside("chmod +x ~/broken/bwrap bin/bwrap")
	for path, remedy := range map[string]string{"/nowhere": "apt install bubblewrap", workspace + "/bin": "apt install bubblewrap", home + "/broken": "user namespaces"} {
		c := dial(t, m.command("env", "PATH="+path, binary, "mcp", "--scope=local"))
		c.run(": > ran", "SANDBOX_UNAVAILABLE", remedy)
		c.call("fs_write", rig.Args{"path": "ran", "content": ""}, "SANDBOX_UNAVAILABLE")
		c.call("lsp_diagnostics", nil, "SANDBOX_UNAVAILABLE")
		if path == home+"/broken" { // once it is mended, the next call works
			m.outside("ln -sf /usr/bin/bwrap ~/broken/bwrap")
			c.run("echo mended", "mended")
		}
	}
	if m.has("ran") {
		t.Error("something ran")
	}
	m.connect("scope: {sandbox: false}").run("touch ../free", "exit 0", "there is no sandbox: scope.sandbox is false")
}
