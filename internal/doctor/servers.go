package doctor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/env"
	"github.com/toolkeeper-dev/toolkeeper/internal/lsproute"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// maxSourceFiles bounds the search for a workspace's languages.
const maxSourceFiles = 20_000

// languageServers finds the server for each language in the workspace, and starts none.
func (s *Site) languageServers(ctx context.Context) finding {
	workspace := s.Caller.GetWorkspace()
	if lsproute.IsHomeOrAbove(s.Env.Variables().Home(), workspace) {
		return skip("%s is no project; run the doctor in one", "%s 不是项目目录；请在项目中运行诊断", workspace)
	}
	table, err := lsproute.NewTable(s.Config.LSP.Servers)
	if err != nil {
		return needs("config.effective")
	}
	files, err := s.Env.Find(ctx, env.Query{Folder: workspace, Extensions: table.Extensions(), Limit: maxSourceFiles})
	if err != nil {
		return warn("%s", "无法读取工作区：%s", cause(err)).advise("give a folder with --workspace", "请用 --workspace 指定一个目录")
	}
	children, _ := s.Status(ctx) // a tree that is closing has none
	router, seen := table.Router(s.Env, s.Caller), map[string]bool{}
	var parts []finding
	for _, file := range files {
		if ext := strings.ToLower(filepath.Ext(file)); !seen[ext] {
			seen[ext] = true
			targets, _ := router.Route(ctx, file) // not every file is source
			for _, t := range targets {
				if !slices.ContainsFunc(parts, func(f finding) bool { return f.name == t.ID }) {
					parts = append(parts, s.languageServer(ctx, t, ext, children).named(t.ID))
				}
			}
		}
	}
	return each(parts, info("the workspace has no source file that a server handles", "工作区中没有任何语言服务器可处理的源文件"))
}

func (s *Site) languageServer(ctx context.Context, t lsproute.Target, ext string, children []*messages.ChildStatus) finding {
	command, err := t.Locate(ctx, s.Env)
	if err != nil {
		why, _, _ := strings.Cut(cause(err), "; install it")
		f := warn("for %s files, %s", "%s 文件的服务器不可用：%s", ext, why)
		switch {
		case t.Profile == nil || t.Command != t.Profile.Command:
			return f.advise("install %s, or correct lsp.servers.%s.command", "请安装 %s，或更正 lsp.servers.%s.command", t.Command, t.ID)
		case t.Profile.Install.Manual != "":
			return f.advise("install it on that machine:", "请在该机器上安装：").paste(t.Profile.Install.Manual)
		}
		if agent, err := os.Executable(); err == nil && s.Remote {
			return f.advise("install it, in a shell on that machine:", "请在该机器的 shell 中安装：").paste(shellQuoted(agent) + " install " + t.Profile.Name)
		}
		return f.advise("install it:", "请安装：").paste("toolkeeper install " + t.Profile.Name)
	}
	if f, ailing := ailment(children, "lsp", t.ID); ailing {
		return f
	}
	return ok("%s, for %s files", "%s，用于 %s 文件", command.Executable, ext)
}

// ailment reports on a supervised child that is out of service.
func ailment(children []*messages.ChildStatus, kind, name string) (finding, bool) {
	for _, child := range children {
		state := child.GetState()
		if child.GetKind() == kind && child.GetName() == name && (state == messages.ChildState_CHILD_STATE_FAILED || state == messages.ChildState_CHILD_STATE_BACKOFF) {
			return warn("it keeps failing: %s", "它反复出错：%s", child.GetLastFailure()).
				advise("read what it printed:", "请查看它的输出：").paste("/toolkeeper logs " + name), true
		}
	}
	return finding{}, false
}
