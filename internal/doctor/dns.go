package doctor

import (
	"context"
	"net"
	"os"
	"strings"
)

const resolvConf = "/etc/resolv.conf"

// dns sends nothing unless it was given a name to look up.
func (s *Site) dns(ctx context.Context) finding {
	if !s.Config.Scope.Network {
		return skip("the scope has no network (network: false)", "作用域没有网络（network: false）")
	}
	var servers []string
	for line := range strings.Lines(s.read(resolvConf)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "nameserver" {
			servers = append(servers, words[1])
		}
	}
	listed, name := strings.Join(servers, ", "), s.visit.GetResolve()
	if target, err := os.Readlink(s.root + resolvConf); err == nil && !s.exists(resolvConf) {
		return s.mendDNS(warn("%s is a link to %s, which is missing", "%s 链接到不存在的 %s", resolvConf, target))
	}
	if len(servers) == 0 {
		return s.mendDNS(warn("%s names no server", "%s 中没有 DNS 服务器", resolvConf))
	}
	if name == "" {
		return ok("%s names %s; nothing was looked up (--resolve NAME does)", "%s 指定了 %s；未实际解析（可用 --resolve NAME）", resolvConf, listed)
	}
	addresses, err := net.DefaultResolver.LookupHost(ctx, name)
	if err != nil {
		return s.mendDNS(warn("%v; the servers are %s", "%v；DNS 服务器为 %s", err, listed))
	}
	return ok("%s is %s", "%s 解析为 %s", name, strings.Join(addresses, ", "))
}

func (s *Site) mendDNS(f finding) finding {
	switch {
	case s.distroName() == "":
		return f.advise("put a nameserver line that works in %s", "请在 %s 中写入可用的 nameserver", resolvConf)
	case !s.conf().Bool("network.generateResolvConf", true):
		return s.editConf(f, text{"remove generateResolvConf=false, unless you write resolv.conf yourself", "删除 generateResolvConf=false（除非自行维护 resolv.conf）"})
	}
	return f.advise("behind a VPN, put dnsTunneling=true under [wsl2] in .wslconfig; then restart WSL:", "使用 VPN 时，请在 .wslconfig 的 [wsl2] 下写入 dnsTunneling=true，然后重启 WSL：").
		paste("wsl.exe --shutdown")
}
