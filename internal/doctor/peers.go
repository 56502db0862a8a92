package doctor

import (
	"context"
	"strconv"
	"strings"
)

// IDE is an editor that has the workspace open.
type IDE struct {
	Name      string
	Port      int
	Connected bool
	Problem   error
}

// ideBridges dials none, since some editors drop their client for a new one.
func (e *exam) ideBridges(ctx context.Context) finding {
	editors, err := e.IDEs(ctx)
	var parts []finding
	for _, ide := range editors {
		f := ok("%s has this workspace open, and is dialled when it is needed", "%s 已打开此工作区，需要时才会连接", ide.Name)
		if ide.Problem != nil {
			f = warn("%s: %s", "%s：%s", ide.Name, cause(ide.Problem)).advise("reload its window, or its Claude Code extension", "请重新加载其窗口或 Claude Code 扩展")
		} else if ide.Connected {
			f = ok("%s is connected", "已连接 %s", ide.Name)
		}
		parts = append(parts, f.named(strconv.Itoa(ide.Port)))
	}
	if err != nil {
		return info("%s", "没有可用的 IDE：%s", cause(err))
	}
	return each(parts, info("no IDE has this workspace open", "没有 IDE 打开此工作区"))
}

// appServers starts those that are not running, which is the only proof that they can.
func (e *exam) appServers(ctx context.Context) finding {
	offers := e.Apps(ctx)
	children, _ := e.Status(ctx) // a tree that is closing has none
	var parts []finding
	for _, offer := range offers {
		f, ailing := ailment(children, "apps", offer.GetName())
		switch {
		case len(offer.GetProblems()) > 0:
			f = warn("%s", "%s", strings.Join(offer.GetProblems(), "; ")).
				advise("correct its entry in apps.servers; then:", "请更正它在 apps.servers 中的配置，然后运行：").paste("toolkeeper doctor --sections apps")
		case ailing:
		case offer.GetRevision() > 0:
			f = ok("it offers tools: %d, Views: %d", "提供 %d 个工具、%d 个视图", len(offer.GetTools()), len(offer.GetUiResources()))
		default:
			f = unknown("it has not answered yet", "尚未响应").advise("run the doctor again", "请重新运行诊断")
		}
		parts = append(parts, f.named(offer.GetName()))
	}
	return each(parts, skip("none is configured", "未配置"))
}
