package mcptools

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An answerSlot in a request's context, under answerKey, gets the response as the server wrote it.
type (
	answerSlot = atomic.Pointer[jsonrpc.Response]
	answerKey  struct{}
)

// callKey holds the [jsonrpc.ID] in the context with which a link sends a request that has one.
type callKey struct{}

// wire stands between the SDK and a link. The SDK rounds numbers to float64, and fails a whole
// result for one number or block that it cannot hold, so results go round it.
type wire struct {
	mcp.Connection
	link link

	mu      sync.Mutex
	pending map[jsonrpc.ID]pendingCall
}

type pendingCall struct {
	method string
	answer *answerSlot
}

// Connect implements [mcp.Transport].
func (w *wire) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	w.pending = map[jsonrpc.ID]pendingCall{}
	w.Connection, err = w.link.Connect(ctx)
	return w, err
}

func (w *wire) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		answer, _ := ctx.Value(answerKey{}).(*answerSlot)
		w.mu.Lock()
		w.pending[request.ID] = pendingCall{request.Method, answer}
		w.mu.Unlock()
		ctx = context.WithValue(ctx, callKey{}, request.ID)
	}
	return w.Connection.Write(ctx, message)
}

// Read drops notifications: none is used, and the SDK would queue a flood of them without bound.
func (w *wire) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := w.Connection.Read(ctx)
		if response, ok := message.(*jsonrpc.Response); ok {
			return w.divert(response), err
		}
		if request, ok := message.(*jsonrpc.Request); !ok || request.IsCall() {
			return message, err
		}
	}
}

// divert hands a response to its caller, and returns as much of it as the SDK needs.
func (w *wire) divert(response *jsonrpc.Response) *jsonrpc.Response {
	w.mu.Lock()
	call := w.pending[response.ID]
	delete(w.pending, response.ID)
	w.mu.Unlock()
	if call.answer != nil {
		call.answer.Store(response)
	}
	if response.Error != nil {
		return response
	}
	forSDK := *response
	switch call.method {
	case "initialize":
		var result struct{ ProtocolVersion string }
		_ = json.Unmarshal(response.Result, &result) // The SDK reports a bad one.
		w.link.agree(result.ProtocolVersion)
	case "tools/list":
		result, _ := decodeExact(response.Result)
		forSDK.Result = []byte(encodeExact(zeroNumbers(result)))
	case "tools/call":
		forSDK.Result = []byte("{}")
	}
	return &forSDK
}
