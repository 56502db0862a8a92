// Package fakeide is an IDE's end of the Claude Code IDE protocol, on a real
// WebSocket on loopback, in the dialects of four IDEs and with their faults.
package fakeide

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// Dialect is also the name that the lock gives.
type Dialect string

// The dialects. VS Code drops one client for the next, and Emacs ignores the older.
const (
	VSCode    Dialect = "Visual Studio Code"
	JetBrains Dialect = "IntelliJ IDEA"
	Neovim    Dialect = "Neovim"
	Emacs     Dialect = "Emacs"
)

// Dialects lists them.
var Dialects = []Dialect{VSCode, JetBrains, Neovim, Emacs}

// Object is a JSON object.
type Object = map[string]any

// Options describes an IDE.
type Options struct {
	Dialect Dialect
	// LockDir is made if need be.
	LockDir string
	Folders []string
	// Lock adds to the lock file, or changes it.
	Lock Object
	// Address is a loopback one; the default is any port of 127.0.0.1.
	Address string
	// Without are tools that it does not have.
	Without []string
	// FrameBytes, if set, cuts each message into frames of that size.
	FrameBytes int
	// Open are the files that it starts with.
	Open []string
	// Handlers are as if given to On before any client came.
	Handlers map[string]Handler
	// Wrap, if set, returns the listener to use in place of its own.
	Wrap func(net.Listener) net.Listener
}

// IDE is a running one. Its methods are safe for concurrent use.
type IDE struct {
	Options
	Port     int
	Token    string
	LockFile string
	listener net.Listener
	server   *http.Server

	mu          sync.Mutex
	clients     []*client
	connections int
	calls       map[string][]Object
	handlers    map[string]Handler
	tabs        []Object
	selection   Object
}

// Handler answers a tool call with blocks of text. It may block until gone is closed.
type Handler func(arguments Object, gone <-chan struct{}) ([]string, error)

type client struct {
	ws      *websocket.Conn
	writing sync.Mutex
	gone    chan struct{}
}

// Start listens, and then writes the lock.
func Start(options Options) (*IDE, error) {
	listener, err := net.Listen("tcp", cmp.Or(options.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	ide := &IDE{Options: options, Port: listener.Addr().(*net.TCPAddr).Port, calls: map[string][]Object{}, handlers: map[string]Handler{}}
	ide.LockFile = filepath.Join(options.LockDir, strconv.Itoa(ide.Port)+".lock")
	if options.Dialect != Emacs {
		ide.Token = rand.Text()
	}
	ide.SetOpen(options.Open...)
	if maps.Copy(ide.handlers, options.Handlers); options.Wrap != nil {
		listener = options.Wrap(listener)
	}
	ide.listener, ide.server = listener, &http.Server{Handler: ide}
	go func() { _ = ide.server.Serve(listener) }() // it ends with Kill
	if err := os.MkdirAll(options.LockDir, 0o700); err != nil {
		return nil, err
	}
	return ide, os.WriteFile(ide.LockFile, ide.LockText(), 0o600)
}

// LockText is what its lock holds.
func (ide *IDE) LockText() []byte {
	lock := Object{"ideName": ide.Dialect, "pid": os.Getpid(), "transport": "ws", "workspaceFolders": ide.Folders}
	if ide.Token != "" {
		lock["authToken"] = ide.Token
	}
	maps.Copy(lock, ide.Lock)
	return encode(lock)
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Close exits as an IDE does when the user quits it.
func (ide *IDE) Close() {
	ide.stop(websocket.CloseGoingAway)
	_ = os.Remove(ide.LockFile)
}

// Kill leaves the lock, and says no goodbye.
func (ide *IDE) Kill() { ide.stop(0) }

func (ide *IDE) stop(code int) {
	_ = ide.listener.Close() // the server does not know of it until its goroutine has run
	_ = ide.server.Close()
	ide.DropClients(code)
}

// DropClients ends every connection, with a close code unless that is 0.
func (ide *IDE) DropClients(code int) {
	ide.mu.Lock()
	clients := ide.clients
	ide.clients = nil
	ide.mu.Unlock()
	for _, c := range clients {
		c.close(code)
	}
}

func (c *client) close(code int) {
	if code != 0 {
		c.write(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
	}
	_ = c.ws.Close()
}

func (c *client) write(kind int, data []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	// Unlike WriteMessage, this cuts frames at the size of the buffer. A client may leave at any time.
	if w, err := c.ws.NextWriter(kind); err == nil {
		for piece := range slices.Chunk(data, 16) {
			_, _ = w.Write(piece)
		}
		_ = w.Close()
	}
}

// Connections counts the handshakes so far.
func (ide *IDE) Connections() int {
	ide.mu.Lock()
	defer ide.mu.Unlock()
	return ide.connections
}

// Clients counts those that it talks to now.
func (ide *IDE) Clients() int {
	ide.mu.Lock()
	defer ide.mu.Unlock()
	return len(ide.audience())
}

func (ide *IDE) audience() []*client {
	if ide.Dialect == Emacs {
		return slices.Clone(ide.clients[max(0, len(ide.clients)-1):])
	}
	return slices.Clone(ide.clients)
}

// Calls returns the arguments of each call of a tool so far.
func (ide *IDE) Calls(tool string) []Object {
	ide.mu.Lock()
	defer ide.mu.Unlock()
	return slices.Clone(ide.calls[tool])
}

// On replaces a tool's behaviour, or with nil restores it.
func (ide *IDE) On(tool string, handler Handler) {
	ide.mu.Lock()
	defer ide.mu.Unlock()
	ide.handlers[tool] = handler
}

// Hang is a Handler that never answers.
func Hang(_ Object, gone <-chan struct{}) ([]string, error) {
	<-gone
	return nil, net.ErrClosed
}

// Say returns a Handler with a fixed answer.
func Say(texts ...string) Handler {
	return func(Object, <-chan struct{}) ([]string, error) { return texts, nil }
}

// Visit connects as another client would, such as Claude Code.
func (ide *IDE) Visit() (*websocket.Conn, error) {
	dialer := websocket.Dialer{Subprotocols: []string{"mcp"}}
	ws, response, err := dialer.Dial(fmt.Sprintf("ws://127.0.0.1:%d/", ide.Port), http.Header{tokenHeader: {ide.Token}})
	if err != nil {
		return nil, err
	}
	_ = response.Body.Close()
	// The answer shows that it has been admitted.
	if err = ws.WriteJSON(Object{"jsonrpc": "2.0", "id": 1, "method": "initialize"}); err == nil {
		_, _, err = ws.ReadMessage()
	}
	return ws, err
}

const tokenHeader = "X-Claude-Code-Ide-Authorization"

func (ide *IDE) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	authorised := r.Header.Get(tokenHeader) == ide.Token
	if !authorised && ide.Dialect != VSCode || ide.Dialect == JetBrains && !slices.Contains(websocket.Subprotocols(r), "mcp") {
		http.Error(w, "Bad Request", http.StatusBadRequest)
		return
	}
	ws, err := (&websocket.Upgrader{Subprotocols: []string{"mcp"}, WriteBufferSize: ide.FrameBytes}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &client{ws: ws, gone: make(chan struct{})}
	// The library's own hangs up if a pong has to wait a second behind a large message.
	ws.SetPingHandler(func(data string) error { return ws.WriteControl(websocket.PongMessage, []byte(data), time.Time{}) })
	if !authorised {
		_, _, _ = ws.ReadMessage() // closing with a request unread would reset the connection
		c.close(websocket.ClosePolicyViolation)
		return
	}
	if ide.Dialect == VSCode {
		ide.DropClients(websocket.CloseNormalClosure)
	}
	ide.mu.Lock()
	ide.clients = append(ide.clients, c)
	ide.connections++
	ide.mu.Unlock()

	var answering sync.WaitGroup
	for {
		var m request
		if ws.ReadJSON(&m) != nil {
			break
		}
		ide.mu.Lock()
		heard := slices.Contains(ide.audience(), c)
		ide.mu.Unlock()
		if heard && m.ID != nil {
			answering.Go(func() { ide.answer(c, m) })
		}
	}
	close(c.gone)
	_ = ws.Close()
	answering.Wait()
	ide.mu.Lock()
	defer ide.mu.Unlock()
	ide.clients = slices.DeleteFunc(ide.clients, func(other *client) bool { return other == c })
}

// Send gives each client that it talks to a message, whatever that is.
func (ide *IDE) Send(data []byte) {
	ide.mu.Lock()
	audience := ide.audience()
	ide.mu.Unlock()
	for _, c := range audience {
		c.write(websocket.TextMessage, data)
	}
}

// Notify sends a notification.
func (ide *IDE) Notify(method string, params Object) {
	ide.Send(encode(Object{"jsonrpc": "2.0", "method": method, "params": params}))
}
