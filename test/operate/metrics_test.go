//go:build linux

package operate

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/toolkeeper-dev/toolkeeper/test/fakels"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func deployed(name string) string { return filepath.Join(rig.Checkout(), "deploy", name) }

func TestTheAlertRulesPassTheirOwnTests(t *testing.T) {
	u := newUser(t, "")
	for _, args := range [][]string{{"check", "rules", deployed("alerts.yaml")}, {"test", "rules", deployed("alerts_test.yaml")}} {
		out, _ := exec.Command(u.need("promtool"), args...).CombinedOutput()
		u.expect(string(out), "SUCCESS", "!FAILED")
	}
}

func TestPrometheusScrapesATreeAndACrashLoopFiresTheAlert(t *testing.T) {
	u := newUser(t, "")
	cold := fakels.Script{ColdPulls: 2}.Config(nil)
	u.configure(strings.Replace(cold, `"servers":{`, `"servers":{`+crashing+`,`, 1))
	u.check(rig.Files{"secret name.y": ""}.Write(u.dir))
	u.need("gopls")
	s, address, folder := u.serve(), freeAddress(), t.TempDir()
	u.check(rig.Files{"prometheus.yaml": fmt.Sprintf(
		"global: {scrape_interval: 250ms, evaluation_interval: 250ms}\nrule_files: [%q]\nscrape_configs: [{job_name: t, static_configs: [{targets: [%q]}]}]",
		deployed("alerts.yaml"), strings.TrimPrefix(s.base, "http://"))}.Write(folder))
	prometheus := exec.Command(u.need("prometheus"), "--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	prometheus.Dir = folder
	u.check(prometheus.Start())
	t.Cleanup(func() {
		_ = prometheus.Process.Signal(syscall.SIGKILL)
		_ = prometheus.Wait()
	})
	query := func(expression string) string {
		return fetch("GET", "http://"+address+"/api/v1/query?query="+url.QueryEscape(expression))
	}
	finds := func(expression string) {
		eventually(t, expression, func() bool { return strings.Contains(query(expression), `"metric"`) })
	}
	finds("toolkeeper_build_info")

	client := u.connect("--shared")
	u.diagnose(client, "a.go", "missing")
	u.diagnose(client, "a.x", "BAD")
	// Each call is sent again twice, so two of them use up the restarts.
	for range 2 {
		u.diagnose(client, "secret name.y", "CHILD_FAILED")
		finds(`toolkeeper_child_restarts_total{kind="lsp",name="broken",reason="crash"}`)
		u.run("restart", "broken")
	}
	finds(`ALERTS{alertname="ToolkeeperCrashLoop",name="broken",alertstate="firing"}`)
	u.expect(query(`ALERTS{name="gopls"}`), `"result":[]`)

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	u.check(json.Unmarshal(must(os.ReadFile(deployed("grafana-dashboard.json"))), &dashboard))
	for _, panel := range dashboard.Panels {
		finds(strings.NewReplacer("$instance", ".*", "$__rate_interval", "1m").Replace(panel.Targets[0].Expr))
	}

	scraped := strings.TrimPrefix(fetch("GET", s.base+"/metrics"), "HTTP 200\n")
	u.expect(scraped, `toolkeeper_children{kind="lsp",name="gopls",state="ready"} 1`, `toolkeeper_calls_total{outcome="ok",tool="lsp_diagnostics"} 2`,
		`toolkeeper_call_duration_seconds_count{tool="lsp_diagnostics"} 4`, `toolkeeper_diagnostics_retries_total{name="fake"} 2`,
		`toolkeeper_diagnostics_total{name="gopls",status="confirmed"} 1`, "!secret", "!"+u.dir)
	if !regexp.MustCompile(`toolkeeper_child_memory_bytes\{kind="lsp",name="gopls"\} [1-9]`).MatchString(scraped) {
		t.Error("gopls has no memory")
	}
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(scraped)
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAnyLastingModeServesMetricsByConfig(t *testing.T) {
	address := freeAddress()
	u := newUser(t, "metricsAddress: "+address)
	first, second := u.connect("--log-level=debug"), u.connect()
	u.diagnose(first, "none.go", "FS_NOT_FOUND")
	u.diagnose(second, "none.go", "FS_NOT_FOUND") // it could not have the port, and works all the same
	u.expect(fetch("GET", "http://"+address+"/metrics"), `toolkeeper_calls_total{outcome="FS_NOT_FOUND",tool="lsp_diagnostics"} 1`)
	u.configure("metricsAddress: 0.0.0.0:9464")
	u.expect(u.run("mcp"), "config.yaml:1: metricsAddress", "loopback")
}

func TestALogLineNamesItsCallSessionAndChildAndQuotesNoFile(t *testing.T) {
	u := newUser(t, "")
	u.need("gopls")
	u.check(rig.Files{"a.go": "package m\n\nvar _ = confidential\n"}.Write(u.dir))
	var logs strings.Builder
	command := u.command("check", "a.go", "--log-level=trace")
	command.Stderr = &logs
	out, _ := command.Output()
	u.expect(string(out), "confidential")
	u.expect(logs.String(), `"session":"s1","call":1,"tool":"lsp_diagnostics","kind":"lsp","name":"gopls"`, "!confidential")
}
