package doctor

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/sandbox"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

func (s *Site) booted() bool { return s.exists("/run/systemd/system") }

// lacking judges a missing part of systemd, which only limits need.
func (s *Site) lacking(what text, remedy func(finding) finding) finding {
	if scope := &s.Config.Scope; scope.MaxMemoryMB+scope.MaxProcesses > 0 {
		return remedy(warn("%s, so maxMemoryMb and maxProcesses are not in force", "%s，因此 maxMemoryMb 和 maxProcesses 不生效", what))
	}
	return info("%s; sessions do not need it", "%s；会话并不需要它", what)
}

func (s *Site) systemd(context.Context) finding {
	if s.booted() {
		return ok("it is running", "正在运行")
	}
	return s.lacking(text{"it is not running", "未运行"}, func(f finding) finding {
		if s.distroName() == "" {
			return f.advise("remove those keys, or use a machine with systemd", "请删除这两项配置，或改用带 systemd 的机器")
		}
		return s.editConf(f, text{"put systemd=true under [boot]", "的 [boot] 下写入 systemd=true"})
	})
}

func (s *Site) userManager(context.Context) finding {
	switch {
	case !s.booted():
		return needs("session.systemd")
	case sandbox.HasUserManager():
		return ok("it is running", "正在运行")
	}
	return s.lacking(text{"none runs for this user", "当前用户没有运行用户管理器"}, s.enableLinger)
}

func (s *Site) enableLinger(f finding) finding {
	return f.advise("have systemd keep one running:", "请让 systemd 保持其运行：").paste(asRoot(s.visit.GetDistro(), "loginctl enable-linger "+strconv.Itoa(os.Geteuid())))
}

func (s *Site) systemdRun(context.Context) finding {
	switch path := s.program("systemd-run"); {
	case !s.booted():
		return needs("session.systemd")
	case path != "":
		return ok("%s", "%s", path)
	}
	return s.lacking(text{"it is not in the PATH", "不在 PATH 中"}, func(f finding) finding {
		return f.advise("put /usr/bin back in the PATH that your profile sets", "请在 profile 设置的 PATH 中加回 /usr/bin")
	})
}

func (s *Site) linger(context.Context) finding {
	switch user := s.Env.Variables().Get("USER"); {
	case !s.booted():
		return needs("session.systemd")
	case user != "" && s.exists("/var/lib/systemd/linger/"+user):
		return ok("it is on", "已启用")
	}
	return s.lacking(text{"it is off, so the user manager may stop", "未启用，用户管理器可能会停止"}, s.enableLinger)
}

func (s *Site) staleScopes(ctx context.Context) finding {
	if !s.booted() || !sandbox.HasUserManager() {
		return needs("session.user-manager")
	}
	stale, err := sandbox.StaleUnits(ctx)
	switch {
	case err != nil:
		return unknown("systemctl failed: %v", "systemctl 出错：%v", err).advise("this shows why:", "可这样查看原因：").paste(s.asUser("systemctl --user status"))
	case len(stale) > 0:
		return ours(warn("the owners of these have gone: %s", "以下 scope 的所有者已退出：%s", strings.Join(stale, ", ")), s.visit.GetDistro())
	}
	return ok("there are none", "没有残留")
}

// ours adds the remedy for trouble in our own state.
func ours(f finding, distro string) finding {
	return f.advise("have the doctor remove them:", "可让诊断将其清除：").
		paste(strings.TrimSpace("toolkeeper doctor --fix-owned " + distro)).mendedBy(messages.DoctorRepair_DOCTOR_REPAIR_OWNED)
}
