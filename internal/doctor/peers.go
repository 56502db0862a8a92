package doctor

import (
	"context"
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
		parts = append(parts, f.named(say("%d", "%d", ide.Port).en))
	}
	if err != nil {
		return info("%s", "没有可用的 IDE：%s", cause(err))
	}
	return each(parts, info("no IDE has this workspace open", "没有 IDE 打开此工作区"))
}
