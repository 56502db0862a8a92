package mcpclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func TestAResultIsTakenWholeFromAmongOtherEvents(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		call, is := decode(data).(*jsonrpc.Request)
		if !is || !call.IsCall() {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		result := `{"content":[{"type":"new"}],"n":9007199254740993}`
		if call.Method == "initialize" {
			result = `{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"s","version":"1"}}`
		}
		const foreign = "data: {\"jsonrpc\":\"2.0\",\"id\":999,\"result\":{}}\n\n"
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, ": comment\n\n%sevent: message\r\ndata: {\"jsonrpc\":\"2.0\",\r\ndata: \"id\":%v,\"result\":%s}\r\n\r\n%s", foreign, call.ID.Raw(), result, foreign)
	}))
	defer site.Close()
	c, err := Connect(t.Context(), HTTP(site.URL, nil), Handlers{Changed: func() {}})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close(nil)
	if result, err := c.CallTool(t.Context(), "tool", []byte("{}"), nil); string(result) != `{"content":[{"type":"new"}],"n":9007199254740993}` {
		t.Errorf("got %s, %v", result, err)
	}
}
