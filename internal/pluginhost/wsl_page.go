package pluginhost

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/toolkeeper-dev/toolkeeper/internal/config"
	"github.com/toolkeeper-dev/toolkeeper/internal/paths"
	"github.com/toolkeeper-dev/toolkeeper/internal/wsl"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// wordsIn returns the page's words, in Chinese or else in English.
func wordsIn(locale string) map[string]string {
	language := 0
	if strings.HasPrefix(strings.ToLower(locale), "zh") {
		language = 1
	}
	chosen := map[string]string{}
	for _, w := range [][3]string{
		{"pickerTitle", "Choose a workspace", "选择工作区"},
		{"top", "All locations", "所有位置"},
		{"home", "Home", "主目录"},
		{"hostHome", "Home folder on this computer", "本机主目录"},
		{"path", "Path", "路径"},
		{"startsIt", "stopped; opening it starts it", "已停止；打开即启动"},
		{"default", "default", "默认"},
		{"showHidden", "Show hidden", "显示隐藏项"},
		{"newFolder", "New folder", "新建文件夹"},
		{"create", "Create", "创建"},
		{"truncated", "There are more folders than are shown. Type a path to reach one.", "文件夹过多，仅显示一部分。可直接输入路径。"},
		{"open", "Open", "打开"},
		{"cancel", "Cancel", "取消"},
		{"close", "Close", "关闭"},
		{"working", "Working…", "处理中…"},
		{"question", "This folder is in %s. Where should its commands and file tools run?", "此文件夹位于 %s。命令和文件工具应在哪里运行？"},
		{"distro", "Run in the distro", "在发行版中运行"},
		{"host", "Use Windows access", "使用 Windows 访问"},
		{"hostMarker", "Windows access", "Windows 访问"},
		{"warning", "This workspace is in %s, but its tools run on Windows: files are slow to reach, and the distro's programs and sandbox are not used.", "此工作区位于 %s，但工具在 Windows 上运行：文件访问较慢，且不使用发行版的程序和沙箱。"},
		{"vscode", "Open in VS Code", "在 VS Code 中打开"},
		{"wslPanel", "WSL environment", "WSL 环境"},
		{"scopePanel", "Environment", "运行环境"},
		{"hostFolders", "Opened with Windows access", "以 Windows 访问方式打开"},
		{"checks", "Checks", "检查项"},
	} {
		chosen[w[0]] = w[1+language]
	}
	return chosen
}

func (f *scopeFeature) page(ctx context.Context, under *setup, labels map[string]string) *messages.ScopePage {
	page := &messages.ScopePage{
		Labels: labels, Wsl: wsl.Expected(&under.config.Scope.WSL), Update: f.updateNotice(under),
		Panel: under.enabled(config.StatusRow) && under.offersDoctor(),
	}
	if page.GetWsl() && under.works(config.PickerRow) {
		installed, _ := f.distros.list(ctx, f.host.tree, under) // the panel says why there are none
		page.Picker = len(installed) > 0
	}
	all := f.host.sessions.routes(under)
	for _, folder := range slices.Concat(slices.Collect(maps.Keys(f.state.get().OnHost)), under.scopes.WindowsWorkspaces) {
		if folder = paths.CleanWindows(folder); all.place(folder).onHost {
			page.HostFolders = append(page.HostFolders, folder)
		}
	}
	page.HostFolders = slices.Compact(slices.Sorted(slices.Values(page.GetHostFolders())))
	return page
}

func (f *scopeFeature) workspace(ctx context.Context, under *setup, m *messages.WorkspaceRequest) (*messages.WorkspaceView, error) {
	if under.mistaken(config.FoldersRow) != nil {
		return &messages.WorkspaceView{}, nil
	}
	folder := paths.CleanWindows(m.GetFolder())
	if choice := m.GetChoice(); choice != "" {
		if choice != "distro" && choice != "host" || !f.host.sessions.routes(under).place(folder).inDistro() {
			return nil, messages.InvalidArgument.Errorf("%.200q is in no distro, or %.20q is neither distro nor host; reload the page", folder, choice)
		}
		if err := f.state.change(func(s *state) { s.OnHost[folder] = choice == "host" }); err != nil {
			return nil, err
		}
		if err := f.host.announce(ctx); err != nil {
			return nil, err
		}
	}
	return f.host.sessions.routes(under).place(folder).view(wordsIn(m.GetLocale())), nil
}

func (p place) view(labels map[string]string) *messages.WorkspaceView {
	if p.scope == config.NoScope {
		return &messages.WorkspaceView{}
	}
	view := &messages.WorkspaceView{Marker: p.scope}
	linux := p.inside(p.folder)
	if _, inShare, is := paths.SplitWSL(linux); is {
		linux = inShare
	}
	if host, isSSH := strings.CutPrefix(p.scope, "ssh:"); isSSH && path.IsAbs(linux) {
		view.VscodeUrl = (&url.URL{Scheme: "vscode", Host: "vscode-remote", Path: "/ssh-remote+" + host + linux}).String()
	}
	distro, isWSL := wsl.DistroOf(p.scope)
	if !isWSL {
		return view
	}
	if distro != "" && path.IsAbs(linux) {
		view.VscodeUrl = paths.VSCodeURL(distro, linux)
	}
	view.Marker = strings.TrimSuffix("WSL: "+distro, ": ")
	switch {
	case p.onHost:
		view.Marker, view.Warning = labels["hostMarker"], fmt.Sprintf(labels["warning"], view.GetMarker())
	case !p.chosen:
		view.Question = fmt.Sprintf(labels["question"], view.GetMarker())
	}
	return view
}
