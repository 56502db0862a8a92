package lspwire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"go.lsp.dev/jsonrpc2"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

// call makes one call to a server that answers with these bytes, and exits.
func call(t *testing.T, output string) (result string, err error) {
	stdout, fromServer := io.Pipe()
	toServer, stdin := io.Pipe()
	conn := New(stdout, 1000, zerolog.Nop())
	conn.Start(stdin, func(string, []byte) (any, error) { return nil, errors.New("unwelcome") })
	go func() {
		_, _ = toServer.Read(make([]byte, 4096))
		_, _ = io.WriteString(fromServer, output)
		fromServer.Close()
	}()
	err = conn.Call(t.Context(), "m", nil, &result)
	stdout.Close()
	stdin.Close()
	conn.Wait()
	return result, err
}

func TestAReplyIsFoundAmidNoise(t *testing.T) {
	const good = `{"jsonrpc":"2.0","id":1,"result":"ok"}`
	for name, output := range map[string]string{
		"plain":               frame(good),
		"banner":              "starting up\n\n" + frame(good),
		"banner with no end":  "v1.0 " + frame(good),
		"endless line":        strings.Repeat("x", 200000) + "\n" + frame(good),
		"LF and lower case":   fmt.Sprintf("content-length:%d\ncontent-type: x\n\n%s", len(good), good),
		"no version":          frame(`{"id":1,"result":"ok"}`),
		"null error":          frame(`{"jsonrpc":"2.0","id":1,"result":"ok","error":null}`),
		"id as a string":      frame(`{"jsonrpc":"2.0","id":"1","result":"ok"}`),
		"after bad JSON":      frame(`{"method":`) + frame(``) + frame(good),
		"after a stray reply": frame(`{"jsonrpc":"2.0","id":7,"result":"no"}`) + frame(good),
		"after a bad notice":  frame(`{"jsonrpc":"2.0","method":"n"}`) + frame(good),
	} {
		if result, err := call(t, output); result != "ok" || err != nil {
			t.Errorf("%s: got %q, %v", name, result, err)
		}
	}
}

func TestABrokenReplyEndsItsCall(t *testing.T) {
	for _, body := range []string{`{"id":1,"result":[1,`, `{"jsonrpc":"2.0","id":1,"result":7}`, `{"id":1,"error":"plain words"}`} {
		_, err := call(t, frame(body))
		if _, refused := errors.AsType[*jsonrpc2.Error](err); !refused || errors.Is(err, ErrClosed) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestAnOversizedOrCutMessageEndsTheConnection(t *testing.T) {
	for output, cause := range map[string]string{"Content-Length: 99999999999\r\n\r\n": "maxMessageBytes", "Content-Length: 50\r\n\r\n{": "EOF"} {
		if _, err := call(t, output); !errors.Is(err, ErrClosed) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v", output, err)
		}
	}
}

func TestAServerThatDoesNotReadHoldsUpNoCaller(t *testing.T) {
	stdout, _ := io.Pipe()
	_, stdin := io.Pipe()
	conn := New(stdout, 1000, zerolog.Nop())
	conn.Start(stdin, nil)
	conn.Notify("first", nil)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if err := conn.Call(ctx, "second", nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	stdout.Close()
	stdin.Close()
	conn.Wait()
}
