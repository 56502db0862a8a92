package doctor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

const appArmorLimit = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// Mode is the caller's, with read-only taken for workspace-write, to which it may change.
func (s *Site) Mode() messages.Mode {
	if s.Caller.GetMode() == messages.Mode_MODE_DANGER_FULL_ACCESS {
		return s.Caller.GetMode()
	}
	return messages.Mode_MODE_WORKSPACE_WRITE
}

func (s *Site) policy() sandbox.Policy {
	return sandbox.Policy{Config: s.Config, Mode: s.Mode(), CacheDir: s.Env.CacheDir()}
}

// sandboxBlocker names the check that says why no session can start, if there is one.
func (s *Site) sandboxBlocker() string {
	// The reason must be in the report, or a run of other sections alone would pass.
	if !s.policy().Confines() || !slices.Contains(s.visit.GetSections(), "sandbox") {
		return ""
	}
	_, badRoot := s.policy().WritableRoots()
	switch {
	case s.program("bwrap") == "":
		return "sandbox.bwrap"
	case s.probe() != nil:
		return "sandbox.bwrap-usable"
	case badRoot != nil:
		return "sandbox.grants"
	}
	return ""
}

// planted returns a program that a trial would run unconfined, and that the caller's
// own session could have written. That session passes over it, but a trial, in
// another workspace, would not.
func (s *Site) planted() string {
	own := s.policy()
	own.Workspace = s.Caller.GetWorkspace()
	for _, program := range []string{s.program("bwrap"), s.program("systemd-run")} {
		folder, _ := filepath.EvalSymlinks(filepath.Dir(program)) // it was just found there
		if program != "" && slices.ContainsFunc(own.Untrusted(), func(root string) bool { return root != "/" && paths.Within(root, folder) }) {
			return program
		}
	}
	return ""
}

func (s *Site) granted(path string) bool {
	path, _ = filepath.EvalSymlinks(filepath.Dir(path))
	roots := s.policy().Untrusted()
	if s.policy().Grants("host-tmp") {
		roots = append(roots, "/tmp")
	}
	return slices.ContainsFunc(roots, func(root string) bool { return paths.Within(root, path) })
}

func (s *Site) bwrap(context.Context) finding {
	path := s.program("bwrap")
	if path == "" {
		return s.installable(failIf(s.policy().Confines())("it is missing, so nothing can be confined", "未安装，无法进行任何隔离"), "sandbox.bwrap")
	}
	if planted := s.planted(); planted != "" {
		return warn("%s comes first in the PATH, where a sandbox can write, so nothing was tried", "%s 在 PATH 中居前，且位于沙箱可写之处，因此未做试运行", planted).
			advise("remove it, or take its folder out of the PATH", "请删除它，或将其目录移出 PATH")
	}
	return ok("%s", "%s", path)
}

func (s *Site) bwrapUsable(context.Context) finding {
	if s.program("bwrap") == "" || s.planted() != "" {
		return needs("sandbox.bwrap")
	}
	err := s.probe()
	if err == nil {
		return ok("it made a sandbox", "已成功创建沙箱")
	}
	why, _, hasRemedy := strings.Cut(cause(err), "); ")
	if hasRemedy { // ours follows, for the machine that it will be pasted on
		why += ")"
	}
	f := failIf(s.policy().Confines())("%s", "无法创建沙箱：%s", why)
	if s.limited(appArmorLimit, "1") {
		return s.allowNamespaces(f)
	}
	for limit, raised := range map[string]string{"kernel.unprivileged_userns_clone": "1", "user.max_user_namespaces": "15000"} {
		if s.limited("/proc/sys/"+strings.ReplaceAll(limit, ".", "/"), "0") {
			return f.advise("allow user namespaces, and put the same line in /etc/sysctl.d to keep it:", "请允许用户命名空间，并将同一设置写入 /etc/sysctl.d 使其持久：").
				paste(asRoot(s.visit.GetDistro(), "sysctl -w "+limit+"="+raised))
		}
	}
	return f.advise("the kernel or a container denies it namespaces, so reinstalling will not help; this shows its own words:", "内核或容器禁止它创建命名空间，重装无济于事；可这样查看它的报错：").
		paste(s.asUser("bwrap --unshare-pid --ro-bind / / --proc /proc true"))
}

func (s *Site) limited(path, value string) bool { return strings.TrimSpace(s.read(path)) == value }

func (s *Site) appArmor(context.Context) finding {
	switch {
	case !s.limited(appArmorLimit, "1"):
		return ok("it sets no limit on them", "未对其加以限制")
	case s.program("bwrap") == "" || s.planted() != "":
		return needs("sandbox.bwrap")
	case s.probe() == nil:
		return ok("it limits them, but not for bubblewrap", "有限制，但不影响 bubblewrap")
	}
	return s.allowNamespaces(failIf(s.policy().Confines())("it denies them to programs with no profile, as Ubuntu does since 23.10", "它禁止没有配置文件的程序使用（Ubuntu 23.10 起的默认行为）"))
}

// allowNamespaces lifts the limit for bubblewrap alone, and not for the whole machine.
func (s *Site) allowNamespaces(f finding) finding {
	const line = "apt-get update && apt-get install -y apparmor-profiles && " +
		"cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
	return f.advise("load the AppArmor profile that Ubuntu has for bubblewrap:", "请加载 Ubuntu 为 bubblewrap 提供的 AppArmor 配置：").
		paste(asRoot(s.visit.GetDistro(), `sh -c "`+line+`"`))
}

func (s *Site) grants(context.Context) finding {
	given := s.Config.Scope.WritableRoots
	if _, err := s.policy().WritableRoots(); err != nil {
		f := failIf(s.policy().Confines())("%s", "配置无效：%s", cause(err))
		for _, root := range given {
			if root = sandbox.ExpandHome(root); !s.exists(root) {
				return f.advise("remove the entry, or create the folder:", "请删除该项，或创建该目录：").paste(s.asUser("mkdir -p " + s.quoted(root)))
			}
		}
		return f.advise("list real folders in scope.writableRoots; then:", "请在 scope.writableRoots 中填写真实目录，然后运行：").paste("toolkeeper doctor --sections sandbox")
	}
	if len(given) == 0 {
		return ok("only the workspace", "仅工作区")
	}
	return ok("the workspace and %s", "工作区以及 %s", strings.Join(given, ", "))
}

func (s *Site) isolation(ctx context.Context) finding {
	if !s.policy().Confines() {
		return warn("there is none: commands can do all that the user can", "没有隔离：命令拥有用户的全部权限").
			advise("leave scope.sandbox true, and use a mode other than danger-full-access", "请保持 scope.sandbox 为 true，且不要使用 danger-full-access 模式")
	}
	return s.try(func(t *trial) (finding, error) {
		scope, err := ask[*messages.ScopeInfo](ctx, t, &messages.ScopeInfoRequest{})
		gaps := strings.Join(scope.GetGaps(), "; ")
		switch {
		case slices.ContainsFunc(config.Grants, s.policy().Grants):
			return warn("enforcement is %s: %s", "隔离程度为 %s：%s", scope.GetEnforcement(), gaps).
				advise("remove what is not needed from scope.allow and socketIsolation", "请从 scope.allow 和 socketIsolation 中去掉不需要的项"), err
		case gaps != "":
			return info("enforcement is %s: %s", "隔离程度为 %s：%s", scope.GetEnforcement(), gaps), err
		}
		return ok("enforcement is %s", "隔离程度为 %s", scope.GetEnforcement()), err
	})
}
