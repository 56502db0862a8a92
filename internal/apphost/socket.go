package apphost

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"github.com/gorilla/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/toolkeeper-dev/toolkeeper/internal/wire"
	"github.com/toolkeeper-dev/toolkeeper/messages"
)

// IsLoopback reports whether a host name or address is this machine's alone.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// Socket admits a page that the caller trusts, and returns the address of its WebSocket.
func (h *Host) Socket(origin string) (string, error) {
	if u, err := url.Parse(origin); err != nil || origin != u.Scheme+"://"+u.Host || !IsLoopback(u.Hostname()) {
		return "", messages.AppDenied.Errorf("Views are shown only to a page on loopback, which %.100q is not; open it at 127.0.0.1", origin)
	}
	port, err := h.listen()
	if err != nil {
		return "", err
	}
	return "ws://127.0.0.1:" + port + "/" + h.pages.add(origin), nil
}

func (h *Host) serveSocket(w http.ResponseWriter, r *http.Request, origin string) {
	if !h.admit() {
		return
	}
	defer h.serving.Done()
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }} // route has
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // it has answered
	}
	socket.SetReadLimit(wire.MaxFrameBytes)
	s := &stream{Conn: socket}
	page := wire.New(s, s)
	ctx, cancel := context.WithCancel(h.life)
	var pushing sync.WaitGroup
	pushing.Go(func() { h.pushCatalogs(ctx, page) })
	// However it ends, the page connects again if it can.
	_ = page.Serve(ctx, func(ctx context.Context, request proto.Message) (proto.Message, error) {
		return h.answer(ctx, origin, request)
	})
	cancel()
	pushing.Wait()
}

func (h *Host) pushCatalogs(ctx context.Context, page *wire.Conn) {
	for {
		changed := h.options.Changed()
		if page.Call(ctx, catalogOf(h.options.Servers()), &messages.Done{}) != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func catalogOf(servers []*messages.AppServer) *messages.AppCatalog {
	catalog := &messages.AppCatalog{}
	for _, server := range servers {
		catalog.Problems = append(catalog.Problems, server.GetProblems()...)
		for _, tool := range server.GetTools() {
			if tool.GetViewUri() != "" {
				catalog.Entries = append(catalog.Entries, &messages.AppEntry{
					PublicName: tool.GetPublicName(), Title: tool.GetTitle(), Server: server.GetName(), Revision: server.GetRevision(),
					DefinitionJson: string(tool.GetDefinition()), Opens: tool.GetForModel() || hasEntrypoint(tool),
				})
			}
		}
	}
	return catalog
}

func hasEntrypoint(tool *messages.AppTool) bool {
	var d struct {
		Meta struct {
			UI struct{ Entrypoints []json.RawMessage }
		} `json:"_meta"`
	}
	return json.Unmarshal(tool.GetDefinition(), &d) == nil && len(d.Meta.UI.Entrypoints) > 0
}

// stream is a WebSocket's messages as one stream of bytes.
type stream struct {
	*websocket.Conn
	message io.Reader
}

func (s *stream) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if s.message == nil {
			if _, s.message, err = s.NextReader(); err != nil {
				return 0, err
			}
		}
		if n, err = s.message.Read(p); errors.Is(err, io.EOF) {
			s.message, err = nil, nil
		}
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) {
	return len(p), s.WriteMessage(websocket.BinaryMessage, p)
}
