//go:build linux

package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/toolkeeper-dev/toolkeeper/test/rig"
)

func TestAServersMessagePastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	const flood = `; tr '\0' x </dev/zero`
	script := func(entry rig.Args, line string) rig.Args {
		entry["command"], entry["args"] = "sh", []string{"-c", line}
		return entry
	}
	language := func(line, want string) load {
		config := rig.Args{"lsp": rig.Args{"servers": rig.Args{"a": script(rig.Args{"extensionToLanguage": rig.Args{".x": "x"}}, line)}}}
		return load{files: broken, config: string(must(json.Marshal(config))), command: "lsp_diagnostics", args: aboutA, exit: 1, want: want}
	}
	app := rig.Args{"apps": rig.Args{"servers": []rig.Args{script(rig.Args{"serverName": "a"}, `printf '{"jsonrpc": "2.0", "result": "'`+flood)}}}
	runLoads(t, map[string]load{
		"a language server's": language(`printf 'Content-Length: 99999999999\r\n\r\n'`+flood, "maxMessageBytes"),
		"what is no message":  language("printf Content-Length"+flood, "4 MiB with no LSP header"),
		"an App server's":     {config: string(must(json.Marshal(app))), command: "mcp__a__tool", args: rig.Args{}, exit: 1, want: "16 MiB"},
	})
}

func TestAnIDEsMessagePastTheLimitIsDroppedUnderAMemoryCap(t *testing.T) {
	ide := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := (&websocket.Upgrader{WriteBufferSize: 1 << 20}).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer ws.Close()
		var hello struct{ ID any }
		_ = ws.ReadJSON(&hello)
		if message, err := ws.NextWriter(websocket.TextMessage); err == nil {
			_, _ = io.CopyN(message, forever(`"`, "x"), 600<<20)
			_ = message.Close()
		}
		_ = ws.WriteJSON(rig.Args{"jsonrpc": "2.0", "id": hello.ID, "error": rig.Args{"code": 1, "message": "what came next"}})
		_, _, _ = ws.ReadMessage()
	}))
	defer ide.Close()
	locks := newProject(t, rig.Files{
		fmt.Sprint(ide.Listener.Addr().(*net.TCPAddr).Port, ".lock"): `{"ideName": "Neovim", "transport": "ws", "workspaceFolders": ["/"]}`,
	})
	load{config: fmt.Sprintf("ide: {lockDir: %q, timeoutMs: 60000}", locks.dir), command: "ide_context", args: rig.Args{}, want: "what came next"}.run(t)
}

func TestAnHTTPRequestPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	p := newProject(t, nil)
	serve := capped("serve", "--http", "127.0.0.1:0", "--workspace", p.dir)
	printed := bufio.NewReader(must(serve.StdoutPipe()))
	p.check(serve.Start())
	defer func() {
		p.check(serve.Process.Signal(syscall.SIGTERM))
		p.check(serve.Wait())
	}()
	address, token, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(must(printed.ReadString('\n'))), "http://"), "/#token=")
	for want, body := range map[int]io.Reader{
		http.StatusRequestEntityTooLarge: forever(`{"a": "`, "x"),
		http.StatusBadRequest:            forever(`{"a": [`, "{},"),
	} {
		// An HTTP client could report the broken write in place of the answer.
		conn := must(net.Dial("tcp", address))
		fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n"+
			"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\r\n", address, token, 1<<40)
		go func() { _, _ = io.Copy(conn, body) }()
		status, err := bufio.NewReader(conn).ReadString('\n')
		if conn.Close(); !strings.Contains(status, fmt.Sprint(want)) {
			t.Errorf("got %q (%v), want %d", status, err, want)
		}
	}
}
