//go:build linux

package apps

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolkeeper-dev/toolkeeper/messages"
	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func remote(name, address string) rig.Args {
	return rig.Args{"serverName": name, "transport": "streamable-http", "url": "http://" + address + "/mcp?key=private", "headers": rig.Args{"Authorization": "Bearer open sesame"}}
}

// ownAddress is on loopback, where no other test listens or connects from, so that it is still free after a restart.
func ownAddress(n int) string {
	return fmt.Sprintf("127.%d.%d.%d:0", 100+n, os.Getpid()>>8&255, os.Getpid()&255)
}

func TestARemoteServerIsWaitedForAndToldNothing(t *testing.T) {
	first := exec.Command(fakeapp(), "-http", ownAddress(0))
	address := launch(t, first)
	k := open(t, servers(remote("far", address)))
	result := must(k.session.Call(t.Context(), "mcp__far__echo", nil))
	expect(t, result.Text+string(result.Structured), "called echo", "9007199254740993", "!_meta")

	// It comes back at once, and has forgotten the session.
	kill(t, first.Process.Pid)
	second := exec.Command(fakeapp(), "-http", address)
	launch(t, second)
	log, logged := logFile(t)
	expect(t, k.call("mcp__far__for_model", rig.Args{"log": log}), "called for_model")

	// It dies in a call, and stays away while another is made.
	expect(t, k.call("mcp__far__crash", rig.Args{"log": log}), "OUTCOME_UNKNOWN")
	waiting := make(chan string)
	go func() { waiting <- k.call("mcp__far__for_model", rig.Args{"log": log}) }()
	eventually(t, "a refused connection", func() bool { return strings.Contains(k.child("far").String(), "refused") })
	expect(t, k.child("far").String(), "!private", "!sesame")
	launch(t, exec.Command(fakeapp(), "-http", address))
	expect(t, <-waiting, "called for_model")
	if want := "for_model\ncrash\nfor_model\n"; logged() != want {
		t.Errorf("the server got %q, want %q", logged(), want)
	}
}

func TestHeadersFollowNoRedirectToAnotherOrigin(t *testing.T) {
	var leaked atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { leaked.Add(1) }))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	k := open(t, servers(remote("far", moved.Listener.Addr().String())))
	k.tools("lsp_hover")
	eventually(t, "the failure", func() bool { return strings.Contains(k.child("far").String(), "Temporary Redirect") })
	if leaked.Load() > 0 {
		t.Error("the other origin got a request")
	}
}

func TestAnHTTPErrorIsTheAnswerToOneCall(t *testing.T) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: launch(t, exec.Command(fakeapp(), "-http", "127.0.0.1:0"))})
	var limited atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if limited.Load() {
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	k := open(t, servers(remote("far", front.Listener.Addr().String())))
	k.tools("mcp__far__echo")
	limited.Store(true)
	expect(t, k.call("mcp__far__echo", nil), "APP_SERVER_ERROR: far answered: HTTP 429")
	limited.Store(false)
	expect(t, k.call("mcp__far__echo", nil), "called echo")
	if restarts := k.child("far").GetRestarts(); restarts != 0 {
		t.Errorf("%d restarts", restarts)
	}
}

// The go-sdk's server, in each way that it can be deployed.
func TestListChangesArriveAgainAfterARemoteRestart(t *testing.T) {
	for i, versions := range [][]string{nil, {"2026-07-28"}} {
		t.Run(fmt.Sprint(versions), func(t *testing.T) {
			add := func(server *mcp.Server, name string) {
				mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
					return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "this is " + name}}}, nil, nil
				})
			}
			address := ownAddress(1 + i)
			serve := func(tool string) (*mcp.Server, *http.Server) {
				server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, &mcp.ServerOptions{SupportedProtocolVersions: versions})
				add(server, tool)
				listener := must(net.Listen("tcp", address))
				address = listener.Addr().String()
				site := &http.Server{Handler: mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: versions != nil})}
				go func() { _ = site.Serve(listener) }()
				t.Cleanup(func() { _ = site.Close() })
				return server, site
			}
			_, site := serve("first")
			k := open(t, servers(remote("far", address)))
			expect(t, k.call("mcp__far__first", nil), "this is first")
			check(t, site.Close())
			server, _ := serve("second")
			expect(t, k.tools("mcp__far__second"), "!first")
			eventually(t, "a change to be heard of", func() bool {
				add(server, "third") // the stream may not be open yet
				return strings.Contains(k.tools("mcp__far__second"), "third")
			})
			expect(t, k.call("mcp__far__third", nil), "this is third")
		})
	}
}

func TestAnOfficialServerAnswersOverHTTP(t *testing.T) {
	script, err := Script(stage, Official["budget"])
	installed(t, err)
	command := OnLoopback(script)
	command.Env = append(os.Environ(), "PORT=0")
	address, bound := strings.CutPrefix(launch(t, command), "bound to ")
	if !bound || !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("it said %q", address)
	}
	k := open(t, servers(remote("budget", address)))
	result, err := k.session.Call(t.Context(), "mcp__budget__get-budget-data", nil)
	check(t, err)
	expect(t, string(result.Message.(*messages.AppToolResult).GetResult()), `"structuredContent":{`)
	expect(t, result.Text, "Marketing")
}
