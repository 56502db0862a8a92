package doctor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// Sections lists them in a report's order.
var Sections = []string{"host", "sandbox", "session", "conf", "net", "agent", "lsp", "ide", "apps"}

var quickSections = Sections[:3]

// traits say what is being examined. A check runs only where all of its own hold.
type traits uint

const (
	always traits = 0

	onWindows traits = 1 << iota
	// throughWSL is a machine that is reached with wsl.exe, or that reaches one.
	throughWSL
	// inDistro is a WSL distro, also when we run in it ourselves.
	inDistro
	scoped
	remote
	inWorkspace
)

// check is one entry of the catalog. E is what it examines.
type check[E any] struct {
	section, id string
	needs       traits
	run         func(E, context.Context) finding
	title       text
}

// hostChecks are about the machine that was asked.
func hostChecks() []check[*exam] {
	return []check[*exam]{
		{"host", "host.platform", always, (*exam).platform, text{"Platform", "平台"}},
		{"host", "host.distros", throughWSL, (*exam).distros, text{"Installed distros", "已安装的发行版"}},
		{"host", "host.disk", always, (*exam).disk, text{"Free space", "可用空间"}},
		{"conf", "config.effective", always, (*exam).effective, text{"Settings in effect", "生效的配置"}},
		{"conf", "config.deprecated", always, (*exam).deprecated, text{"Settings with no effect", "不起作用的配置"}},
		{"conf", "config.wslconfig", throughWSL, (*exam).wslconfig, text{".wslconfig", ".wslconfig"}},
		{"ide", "ide.bridge", always, (*exam).ideBridges, text{"IDE bridge", "IDE 桥接"}},
		{"apps", "apps.server", always, (*exam).appServers, text{"App server", "App 服务器"}},
	}
}

// placeChecks are about the way to a scope, and run on the machine that was asked.
func placeChecks() []check[*place] {
	return []check[*place]{
		{"host", idPresent, throughWSL, (*place).present, text{"Distro is installed", "发行版已安装"}},
		{"host", idMode, throughWSL, (*place).wslMode, text{"WSL 2", "WSL 2"}},
		{"host", idReachable, remote, (*place).reachable, text{"Machine answers", "机器可访问"}},
		{"host", "scope.workspace", inWorkspace, (*place).workspaceThere, text{"Workspace", "工作区"}},
		{"host", "distro.clock", remote, (*place).clock, text{"Clock", "时钟"}},
		{"host", "distro.unc", throughWSL | onWindows, (*place).share, text{"Windows sees its files", "Windows 可访问其文件"}},
		{"host", idGitSafe, throughWSL | onWindows, (*place).gitSafe, text{"Windows git", "Windows git"}},
		{"host", "peers.versions", remote, (*place).versions, text{"Versions agree", "版本一致"}},
		{"agent", idHandshake, remote, (*place).handshake, text{"Agent starts", "代理程序可启动"}},
	}
}

// siteChecks run on a scope's own machine.
func siteChecks() []check[*Site] {
	return []check[*Site]{
		{"host", "distro.identity", scoped, (*Site).identity, text{"System and user", "系统与用户"}},
		{"host", "distro.disk", remote, (*Site).disk, text{"Free space", "可用空间"}},
		{"host", "tools.rg", scoped, (*Site).ripgrep, text{"ripgrep", "ripgrep"}},
		{"host", "tools.git", scoped, (*Site).git, text{"git", "git"}},
		{"sandbox", "sandbox.bwrap", scoped, (*Site).bwrap, text{"bubblewrap is installed", "已安装 bubblewrap"}},
		{"sandbox", "sandbox.bwrap-usable", scoped, (*Site).bwrapUsable, text{"bubblewrap works", "bubblewrap 可用"}},
		{"sandbox", "sandbox.apparmor", scoped, (*Site).appArmor, text{"AppArmor allows user namespaces", "AppArmor 允许用户命名空间"}},
		{"sandbox", "sandbox.grants", scoped, (*Site).grants, text{"Writable roots", "可写目录"}},
		{"sandbox", "sandbox.isolation", scoped, (*Site).isolation, text{"Isolation", "隔离"}},
		{"sandbox", "functional.sandbox", scoped, (*Site).trySandbox, text{"The sandbox holds", "沙箱有效"}},
		{"session", "session.systemd", scoped, (*Site).systemd, text{"systemd", "systemd"}},
		{"session", "session.user-manager", scoped, (*Site).userManager, text{"User manager", "用户管理器"}},
		{"session", "session.systemd-run", scoped, (*Site).systemdRun, text{"systemd-run", "systemd-run"}},
		{"session", "session.linger", scoped, (*Site).linger, text{"Lingering", "Linger 驻留"}},
		{"session", "runtime.scopes", scoped, (*Site).staleScopes, text{"Stale scopes", "残留的 scope"}},
		{"session", "distro.wsl-conf-boot", inDistro, (*Site).confBoot, text{"wsl.conf: boot", "wsl.conf：启动"}},
		{"conf", "distro.wsl-conf-interop", inDistro, (*Site).confInterop, text{"wsl.conf: interop", "wsl.conf：互操作"}},
		{"conf", "distro.wsl-conf-automount", inDistro, (*Site).confAutomount, text{"wsl.conf: automount", "wsl.conf：自动挂载"}},
		{"net", "distro.dns", scoped, (*Site).dns, text{"DNS", "DNS"}},
		{"agent", "agent.home-writable", scoped, (*Site).homeWritable, text{"Cache is writable", "缓存可写"}},
		{"agent", "agent.cache", remote, (*Site).agentCache, text{"Agent cache", "代理程序缓存"}},
		{"agent", "functional.exec", scoped, (*Site).tryCommand, text{"A command runs", "命令可运行"}},
		{"agent", "functional.fs", scoped, (*Site).tryFiles, text{"Files can be edited", "文件可编辑"}},
		{"lsp", "lsp.server", inWorkspace, (*Site).languageServers, text{"Language server", "语言服务器"}},
	}
}

// The checks that others depend on, or that a repair knows.
const (
	idPresent   = "distro.present"
	idMode      = "distro.wsl-mode"
	idReachable = "distro.reachable"
	idHandshake = "agent.handshake"
	idGitSafe   = "git.win-safe"
)

// checkTimeout is generous, since a distro that has just started is slow.
const checkTimeout = 45 * time.Second

// fitting returns the checks for these traits and sections.
func fitting[E any](all []check[E], has traits, sections []string) []check[E] {
	return slices.DeleteFunc(all, func(c check[E]) bool { return c.needs&has != c.needs || !slices.Contains(sections, c.section) })
}

// runAll runs the checks at once.
func runAll[E any](ctx context.Context, subject E, checks []check[E]) []*messages.DoctorCheck {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	results := make([][]*messages.DoctorCheck, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() {
			f := c.run(subject, ctx)
			if ctx.Err() != nil && f.status != StatusOK {
				f = unknown("no answer within %v", "%v 内没有响应", checkTimeout).advise("run the doctor again", "请重新运行诊断")
			}
			results[i] = c.report(f)
		})
	}
	running.Wait()
	return slices.Concat(results...)
}

func (c check[E]) report(f finding) (all []*messages.DoctorCheck) {
	for _, part := range f.parts {
		all = append(all, c.report(part)...)
	}
	if len(all) > 0 {
		return all
	}
	id := c.id
	if f.name != "" {
		id += "." + strings.ToValidUTF8(f.name, "\uFFFD")
	}
	remedy := func(language string) string { return strings.TrimSpace(f.remedy.in(language) + "\n" + f.command) }
	return []*messages.DoctorCheck{{
		Id: id, Section: c.section, Status: f.status, BlocksFirstCommand: f.status == StatusFail,
		Title: c.title.en, Detail: f.detail.en, Remedy: remedy(English), Command: f.command, Repair: f.repair,
		Chinese: &messages.DoctorWords{Title: c.title.zh, Detail: f.detail.zh, Remedy: remedy(Chinese)},
	}}
}
