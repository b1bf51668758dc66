package mcp

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A request that is let in is the same one to the SDK, which is to serve it.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}`, `{"jsonrpc":"2.0","method":"x"}`, `{"jsonrpc":"2.0","id":null,"method":"ping"}`,
		`{"jsonrpc":"2.0","id":"a","method":"ping","Method":"initialize","params":null}`, `[{}]`, `{`,
	} {
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, body []byte, modern bool) {
		r, refused := parse(body, modern)
		if refused != nil {
			return
		} else if _, served := needsParams[r.Method]; !json.Valid(body) || (r.ID != nil && !served) {
			t.Fatalf("%+v is let in", r)
		}
		if message, err := jsonrpc.DecodeMessage(body); err == nil {
			if request, is := message.(*jsonrpc.Request); !is || request.Method != r.Method || request.IsCall() != (r.ID != nil) {
				t.Fatalf("got %+v, and the SDK reads %+v", r, message)
			}
		}
	})
}
