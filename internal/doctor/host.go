package doctor

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/version"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
)

// firstWSL2Build is Windows 10, version 2004.
const firstWSL2Build = 19041

func (e *exam) platform(ctx context.Context) finding {
	about := say("toolkeeper %s on %s/%s", "toolkeeper %s，运行于 %s/%s", version.String(), runtime.GOOS, runtime.GOARCH)
	if e.has&onWindows == 0 {
		return ok("%s", "%s", about)
	}
	if build := windowsBuild(); build < firstWSL2Build {
		return failIf(e.needsWSL)("%s, build %d; WSL 2 needs %d", "%s，内部版本 %d；WSL 2 需要 %d", about, build, firstWSL2Build).
			advise("update Windows:", "请更新 Windows：").paste("start ms-settings:windowsupdate")
	}
	if e.has&throughWSL != 0 && e.unlisted == nil {
		if own := e.exe.Version(ctx); own != "" {
			return ok("%s, build %d, with WSL %s", "%s，内部版本 %d，WSL %s", about, windowsBuild(), own)
		}
	}
	return ok("%s, build %d", "%s，内部版本 %d", about, windowsBuild())
}

func (e *exam) distros(context.Context) finding {
	lacking := info
	if e.needsWSL {
		lacking = fail
	}
	if e.unlisted != nil {
		return lacking("%s", "无法列出发行版：%s", cause(e.unlisted)).advise("install WSL, as an administrator:", "请以管理员身份安装 WSL：").paste("wsl.exe --install")
	}
	if len(e.installed) == 0 {
		return lacking("none is installed", "尚未安装任何发行版").advise("install one:", "请安装一个：").paste("wsl.exe --install -d Ubuntu")
	}
	var all []text
	for _, d := range e.installed {
		state := labels()["stopped"]
		if d.Running {
			state = labels()["running"]
		}
		if d.Default {
			state = say("%s, the default", "%s，默认", state)
		}
		all = append(all, say("%s (%s)", "%s（%s）", d.Name, state))
	}
	return ok("%s", "%s", joined(all))
}

// disk looks at the cache's, which on Windows also holds the distros' disks unless they were moved.
func (e *exam) disk(context.Context) finding {
	command := "du -xh -d 1 ~"
	if e.has&onWindows != 0 {
		command = "start ms-settings:storagesense"
	}
	return diskHolding(e.CacheDir, command)
}

func (e *exam) effective(context.Context) finding {
	if e.Mistakes != nil {
		return fail("%v", "配置有误：%v", e.Mistakes).
			advise("correct it; the other checks ran without what could not be read. Then:", "请改正；其余检查未采用无法读取的配置。然后运行：").paste("toolkeeper doctor --sections conf")
	}
	var all []string
	settings := e.settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if value := say("%v", "%v", settings[key]).en; value != "" && value != "[]" {
			all = append(all, key+": "+value)
		}
	}
	return ok("%s", "%s", strings.Join(all, ", "))
}

func (e *exam) deprecated(context.Context) finding {
	ineffective := e.Config.Scope.WSL.Ineffective
	if len(ineffective) == 0 {
		return ok("none was given", "没有此类配置")
	}
	keys := slices.Sorted(maps.Keys(ineffective))
	var all []text
	for _, key := range keys {
		all = append(all, say("%s changes nothing: %s", "%s 不起作用：%s", key, ineffective[key]))
	}
	return warn("%s", "%s", joined(all)).advise("remove %s from the configuration", "请从配置中删除 %s", strings.Join(keys, ", "))
}

func (e *exam) wslconfig(context.Context) finding {
	home, _ := os.UserHomeDir() // without one, the file is not found
	path := filepath.Join(home, ".wslconfig")
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ok("there is none, so WSL has its defaults", "没有该文件，WSL 使用默认设置")
	} else if err != nil {
		return warn("it cannot be read: %v", "无法读取：%v", err).advise("let your user read %s", "请允许当前用户读取 %s", path)
	}
	c := wsl.ParseHostConf(raw)
	network := strings.ToLower(c.Text("wsl2.networkingMode", c.Text("experimental.networkingMode", "NAT")))
	var f finding
	switch {
	case c.BadLine > 0:
		f = warn("WSL cannot read line %d of %s; comments start with #, and each \\ is doubled", "WSL 无法解析 %[2]s 的第 %[1]d 行；注释以 # 开头，\\ 须写两次", c.BadLine, path)
	case network == "none":
		f = warn("networkingMode=none leaves distros with no network", "networkingMode=none 使发行版没有网络")
	case network == "nat" && !c.Bool("wsl2.localhostForwarding", true):
		f = warn("localhostForwarding=false keeps a distro's ports from Windows", "localhostForwarding=false 使 Windows 无法访问发行版的端口")
	default:
		return ok("the networking mode is %s", "网络模式为 %s", network)
	}
	return f.advise("edit %s, which the doctor never does, then restart WSL:", "请编辑 %s（诊断不会改动它），然后重启 WSL：", path).paste("wsl.exe --shutdown")
}
