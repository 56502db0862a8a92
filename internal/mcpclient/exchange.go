package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// exchange is what a transport saw of one request. It travels in the request's context.
type exchange struct {
	mu        sync.Mutex
	delivered bool
	response  *jsonrpc.Response
	// id is that of the request over HTTP, whose stream may carry other responses too.
	id jsonrpc.ID
	// status is that of an HTTP response which refused the request.
	status string
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	return e
}

func (e *exchange) note(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

// offer takes the response to its own request. A refusal by the HTTP layer has no id.
func (e *exchange) offer(response *jsonrpc.Response) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if response.ID == e.id || e.status != "" && response.Error != nil {
		e.response = response
	}
}

// send runs one of the SDK's methods, and returns what the transport saw of its result.
func send[Params, Result any](ctx context.Context, c *Client, method func(context.Context, Params) (Result, error), params Params) (result json.RawMessage, err error) {
	e := &exchange{}
	_, err = method(context.WithValue(ctx, exchangeKey{}, e), params)
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.response != nil && e.response.Error != nil:
		return nil, &Refusal{e.response.Error.Error()}
	case e.response != nil && (err == nil || !asksForInput(e.response.Result)):
		return e.response.Result, nil
	case ctx.Err() != nil:
		return nil, e.failure(ctx.Err())
	case e.status != "":
		return nil, &Refusal{"HTTP " + e.status}
	case e.response != nil && c.Err() == nil:
		return nil, &Refusal{fmt.Sprintf("it asked for input that could not be given: %v", err)}
	}
	c.lose(cmp.Or(err, errors.New("its response could not be read")))
	return nil, e.failure(Lost{c.Err()})
}

func (e *exchange) failure(err error) error {
	if !e.delivered {
		return Undelivered{err}
	}
	return err
}

// asksForInput recognises a result after which the SDK sends the request again, with answers.
func asksForInput(result []byte) bool {
	var r struct{ InputRequests json.RawMessage }
	return bytes.Contains(result, []byte(`"inputRequests"`)) && json.Unmarshal(result, &r) == nil && r.InputRequests != nil
}

// decode returns nil for what is no JSON-RPC message. It stands in for the SDK's
// decoder, which costs as much as all the rest of a small call.
func decode(data []byte) jsonrpc.Message {
	var m struct {
		JSONRPC, Method string
		ID              any
		Params, Result  json.RawMessage
		Error           *jsonrpc.Error
	}
	if json.Unmarshal(data, &m) != nil || m.JSONRPC != "2.0" {
		return nil
	}
	id, err := jsonrpc.MakeID(m.ID)
	switch {
	case err != nil:
		return nil
	case m.Method != "":
		return &jsonrpc.Request{ID: id, Method: m.Method, Params: m.Params}
	case m.Error != nil:
		return &jsonrpc.Response{ID: id, Error: m.Error}
	case m.Result != nil:
		return &jsonrpc.Response{ID: id, Result: m.Result}
	}
	return nil
}
