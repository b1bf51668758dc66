package provider_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/services/runner/internal/provider"
)

// Whatever events a server sends, each on a line, they are a provider's error or else a reply. That has the
// text that was streamed, can be stored, and can be sent back.
func FuzzReply(f *testing.F) {
	f.Add(uint8(0), `{"type":"message_start","message":{"usage":{"input_tokens":3}}}
{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hé"}}
{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"read","input":{}}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}
{"type":"message_delta","delta":{"stop_reason":"tool_use"}}
{"type":"message_stop"}`)
	f.Add(uint8(1), `{"type":"response.output_text.delta","item_id":"m","delta":"Hé"}
{"type":"response.output_item.done","item":{"type":"message","id":"m","content":[{"type":"output_text","text":"Hé"}]}}
{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"read","arguments":"{}"}}
{"type":"response.completed","response":{"status":"completed"}}`)
	f.Add(uint8(2), `{"choices":[{"delta":{"reasoning":"so","content":"H"}}]}
{"choices":[{"delta":{"content":[{"type":"text","text":"é"}],"tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{"}}]}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":3}}`)
	var body atomic.Pointer[string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, *body.Load()) }))
	f.Cleanup(server.Close)
	clients := []provider.Client{newClient(mockmodel.Anthropic, server.URL), newClient(mockmodel.Responses, server.URL), newClient(mockmodel.Chat, server.URL)}
	f.Fuzz(func(t *testing.T, format uint8, events string) {
		body.Store(new("data: " + strings.ReplaceAll(events, "\n", "\n\ndata: ") + "\n\n"))
		client, request, streamed := clients[int(format)%len(clients)], ask("Hello"), sink{}
		reply, err := client.Stream(t.Context(), request, &streamed)
		if _, told := errors.AsType[*provider.Error](err); told {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if _, err := proto.Marshal(reply); err != nil || reply.GetText() != streamed.text {
			t.Fatalf("%q was streamed, and the reply is %v: %v", streamed.text, reply, err)
		}
		request.Messages = append(request.Messages, provider.Message{Role: provider.Assistant, Text: reply.GetText(), ToolCalls: reply.GetToolCalls(), Blocks: reply.GetBlocks()})
		if _, err := client.Stream(t.Context(), request, &sink{}); err != nil {
			t.Fatalf("%v cannot be sent back: %v", reply, err)
		}
	})
}
