package doctor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// The languages of a report.
const (
	English = "en"
	Chinese = "zh"
)

// text is a phrase in both languages. They stand side by side where a check is
// written, so that neither is forgotten, and a stored result can be shown in either.
type text struct{ en, zh string }

// say formats a phrase. An argument may itself be a text.
func say(en, zh string, args ...any) text {
	format := func(language, format string) string {
		args := slices.Clone(args)
		for i, arg := range args {
			if phrase, isText := arg.(text); isText {
				args[i] = phrase.in(language)
			}
		}
		return strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")
	}
	return text{format(English, en), format(Chinese, zh)}
}

func (t text) in(language string) string {
	if language == Chinese {
		return t.zh
	}
	return t.en
}

func joined(phrases []text) text {
	var en, zh []string
	for _, phrase := range phrases {
		en, zh = append(en, phrase.en), append(zh, phrase.zh)
	}
	return text{strings.Join(en, "; "), strings.Join(zh, "；")}
}

// Language returns the language for a tag such as zh-CN or zh_TW.UTF-8.
func Language(tag string) string {
	parts := strings.FieldsFunc(strings.ToLower(tag), func(r rune) bool { return strings.ContainsRune("-_.@ ", r) })
	if len(parts) > 0 && parts[0] == Chinese {
		return Chinese
	}
	return English
}

// UserLocale returns the language tag of whoever runs this process.
func UserLocale() string {
	return cmp.Or(os.Getenv("DSH_WSL_DOCTOR_LOCALE"), os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG"), systemLocale())
}

func labels() map[string]text {
	return map[string]text{
		"host": {"Machine", "主机"}, "sandbox": {"Sandbox", "沙箱"}, "session": {"systemd", "systemd 会话"},
		"conf": {"Configuration", "配置"}, "net": {"Network", "网络"}, "agent": {"Agent", "代理程序"},
		"lsp": {"Language servers", "语言服务器"}, "ide": {"IDE", "IDE"}, "apps": {"App servers", "App 服务器"},

		StatusOK: {"ok", "通过"}, StatusWarn: {"warn", "警告"}, StatusFail: {"fail", "失败"},
		StatusInfo: {"info", "信息"}, StatusSkipped: {"skipped", "跳过"}, StatusUnknown: {"unknown", "未知"},
		Ready: {"ready", "就绪"}, Blocked: {"blocked", "受阻"},
		outcomeFixed: {"fixed", "已修复"}, outcomeDeclined: {"declined", "未同意"}, outcomeFailed: {"not fixed", "未修复"},

		"command-line": {"the command line", "命令行"}, "command": {"/wsl-doctor", "/wsl-doctor"}, "tool": {"the model", "模型"},
		"panel": {"this panel", "本面板"}, "page-load": {"the page's loading", "页面加载"}, "preflight": {"the preflight", "启动预检"},

		"quick": {"Quick check", "快速检查"}, "full": {"Full check", "完整检查"}, "repair": {"Repair", "修复"},
		"clear": {"Clear", "清除"}, "refresh": {"Refresh", "刷新"}, "remedy": {"remedy", "解决办法"},
		"running": {"running", "运行中"}, "stopped": {"stopped", "已停止"}, "local": {"This machine", "本机"},
	}
}

// Labels returns the words for each section, status, verdict, outcome, source and action.
func Labels(locale string) map[string]string {
	all := map[string]string{}
	for name, phrase := range labels() {
		all[name] = phrase.in(Language(locale))
	}
	return all
}

// Localize returns a report, which has both languages, in one.
func Localize(report *messages.DoctorResult, locale string) *messages.DoctorResult {
	report = proto.CloneOf(report)
	report.Language = Language(locale)
	report.Headline = headline(report).in(report.GetLanguage())
	for _, c := range report.GetChecks() {
		if zh := c.GetChinese(); zh != nil && report.GetLanguage() == Chinese {
			c.Title, c.Detail, c.Remedy = zh.GetTitle(), zh.GetDetail(), zh.GetRemedy()
		}
		c.Chinese = nil
	}
	return report
}
