package doctor

import (
	"context"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
)

func (s *Site) conf() wsl.Conf { return wsl.ParseDistroConf(s.read(wsl.ConfPath)) }

// editConf is the remedy for wsl.conf, which is the user's to change.
func (s *Site) editConf(f finding, change text) finding {
	return f.advise("in /etc/wsl.conf, %s; then restart the distro:", "请在 /etc/wsl.conf 中%s，然后重启该发行版：", change).
		paste("wsl.exe --terminate " + s.distroName())
}

func (s *Site) confBoot(context.Context) finding {
	c := s.conf()
	switch wanted := c.Bool("boot.systemd", false); {
	case c.BadLine > 0:
		return s.editConf(warn("WSL cannot read line %d, and ignores all from there on", "WSL 无法解析第 %d 行，并忽略其后的全部内容", c.BadLine),
			text{"correct that line (comments start with #, and the file has no byte order mark)", "改正该行（注释以 # 开头，文件不能带 BOM）"})
	case wanted && !s.booted():
		return warn("it asks for systemd, which is not running", "其中启用了 systemd，但 systemd 并未运行").
			advise("restart the distro:", "请重启该发行版：").paste("wsl.exe --terminate " + s.distroName())
	case wanted:
		return ok("systemd=true", "systemd=true")
	}
	return info("it does not ask for systemd", "其中未启用 systemd")
}

func (s *Site) confInterop(context.Context) finding {
	switch {
	case !s.conf().Bool("interop.enabled", true):
		return ok("Windows programs cannot be started from this distro", "此发行版中无法启动 Windows 程序")
	case s.Config.Scope.WSL.InteropVisibility == "disabled":
		return s.editConf(warn("interopVisibility is disabled, but only the sandbox closes interop: the distro still has it", "interopVisibility 为 disabled，但互操作仅在沙箱内关闭，发行版本身仍然启用"),
			text{"put enabled=false under [interop]", "的 [interop] 下写入 enabled=false"})
	}
	return ok("Windows programs can be started from this distro; sandbox.isolation says whether from a sandbox", "此发行版中可以启动 Windows 程序；沙箱内是否可以，见 sandbox.isolation")
}

func (s *Site) confAutomount(context.Context) finding {
	mounts := wsl.ParseMounts(s.read("/proc/self/mountinfo"), s.read(wsl.ConfPath))
	switch {
	case len(mounts.Drives) > 0:
		return ok("the root is %s, and Windows folders are mounted at %s", "挂载根目录为 %s，Windows 目录挂载于 %s", mounts.Root, strings.Join(mounts.Points(), ", "))
	case !s.conf().Bool("automount.enabled", true):
		return info("it is off, so a Windows folder cannot be a workspace here", "已关闭，Windows 目录不能在此用作工作区")
	}
	return warn("it is on, but no drive is mounted in %s", "已启用，但 %s 下没有挂载任何驱动器", mounts.Root).
		advise("restart the distro:", "请重启该发行版：").paste("wsl.exe --terminate " + s.distroName())
}
