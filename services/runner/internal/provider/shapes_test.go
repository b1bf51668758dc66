package provider_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
)

// events frames JSON as a stream. What begins with a quote is a chat delta's fields.
func events(each ...string) string {
	var body strings.Builder
	for _, event := range each {
		if strings.HasPrefix(event, `"`) {
			event = `{"choices":[{"delta":{` + event + `}}]}`
		}
		body.WriteString("data: " + event + "\n\n")
	}
	return body.String()
}

// pieces is a chat stream with a delta for each piece of a call.
func pieces(each ...string) string {
	for i, piece := range each {
		each[i] = `"tool_calls":[{` + piece + `}]`
	}
	return events(append(each, "[DONE]")...)
}

func finish(reason string) string { return `{"choices":[{"finish_reason":"` + reason + `"}]}` }

// outcome is a reply's text, its thinking after a ~ and each call after a |, or else the error.
func outcome(t *testing.T, format, body string) string {
	t.Helper()
	var streamed sink
	reply, err := newClient(format, respond(t, http.StatusOK, nil, body)).Stream(t.Context(), ask("hi"), &streamed)
	if err != nil {
		failure := failure(t, format, respond(t, http.StatusOK, nil, body))
		return fmt.Sprintf("%s: %s", failure.Cause, failure.Detail)
	}
	got := reply.GetText()
	if streamed.text != got {
		t.Errorf("streamed %q of %q", streamed.text, got)
	}
	if streamed.thinking != "" {
		got += "~" + streamed.thinking
	}
	for _, call := range calls(reply) {
		got += fmt.Sprintf("|%s %s %s", call.ID, call.Name, call.Args)
	}
	return got
}

func checkShapes(t *testing.T, format string, shapes map[string][2]string) {
	t.Parallel()
	for name, shape := range shapes {
		if got := outcome(t, format, shape[0]); got != shape[1] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, shape[1])
		}
	}
}

func TestChatShapes(t *testing.T) {
	const hi = `"content":"hi"`
	message := func(text string) string { return `{"choices":[{"message":{"content":"` + text + `"}}]}` }
	checkShapes(t, mockmodel.Chat, map[string][2]string{
		"parts, then text": {events(`"content":[{"type":"text","text":"Do not "}]`, `"content":"deploy."`, finish("stop")), "Do not deploy."},
		"other shapes of content": {
			events(`"content":{"type":"text","text":{"value":"a"}}`, `"content":["b",{"type":"output_text","text":"c"}]`, `"content":9007199254740993`, `"content":null`, "[DONE]"),
			"abc9007199254740993",
		},
		"Mistral's thinking":      {events(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"reference"}]`, hi, "[DONE]"), "hi~hm"},
		"both names for thinking": {events(`"content":null,"reasoning_content":"one "`, `"reasoning_content":"two","reasoning":"two"`, finish("stop")), "~one two"},
		"a picture":               {events(`"content":[{"type":"image_url"}]`, "[DONE]"), `[The model sent a part of type "image_url", which is left out.]`},
		"a refusal as a part":     {events(`"content":[{"type":"refusal","refusal":"no"}]`, "[DONE]"), "refusal: no"},
		"a whole message":         {events(`{"choices":[{"message":{` + hi + `},"finish_reason":"stop"}]}`), "hi"},
		"a repeated message":      {events(hi, `{"choices":[{"delta":{},"message":{`+hi+`},"finish_reason":"stop"}]}`), "hi"},
		"no stream":               {`{"choices":[{"message":{` + hi + `,"tool_calls":[{"id":"a","function":{"name":"f"}}]},"finish_reason":"tool_calls"}]}`, "hi|a f {}"},

		"calls only in the message": {events(hi, `{"choices":[{"message":{`+hi+`,"tool_calls":[{"id":"a","function":{"name":"f"}}]},"finish_reason":"stop"}]}`), "hi|a f {}"},
		"messages in pieces":        {events(message("Do not "), message("deploy."), "[DONE]"), "Do not deploy."},
		"messages that grow":        {events(message("Do"), message("Do not"), message("Do not"), "[DONE]"), "Do not"},
		"a message with more":       {events(hi, message("hi there"), "[DONE]"), "hi there"},
		"a trimmed message":         {events(`"content":" hi"`, message("hi"), "[DONE]"), " hi"},
		"no empty lines":            {strings.ReplaceAll(events(hi, hi, "[DONE]"), "\n\n", "\n"), "hihi"},
		"an event in two lines":     {"data: {\"choices\":\ndata: [{\"delta\":{" + hi + "}}]}\n\n" + events("[DONE]"), "hi"},
		"two events in a line":      {events(message("a")+message("b"), "[DONE]"), "unavailable: the stream held a malformed event: more follows its JSON"},
		"a delta that is text":      {events(`{"choices":[{"delta":"oh "}]}`, hi, "[DONE]"), "oh hi"},
		"no stream, after a wait":   {"\n \n" + `{"choices":[{"message":{` + hi + `}}]}`, "hi"},
		"no reason":                 {events(hi, "[DONE]"), "hi"},
		"no last empty line":        {events(hi) + "data:[DONE]", "hi"},
		"no end":                    {events(hi), "unavailable: the stream ended before the answer was complete"},
		"noise":                     {"\uFEFF: hello\r\n\r\n" + events("", "ping", `{"error":null}`, hi, `{"choices":null}`) + "retry: 1\r\ndata: [DONE]\r\n\r\n", "hi"},
		"an error in words":         {events(hi, "Internal error", "[DONE]"), "unavailable: Internal error"},
		"a late error":              {events(hi, finish("stop"), `{"error":{"message":"lost"}}`), "unavailable: lost"},
		"a choice's error":          {events(hi, `{"choices":[{"error":{"code":402,"message":"pay"}}]}`, "[DONE]"), "rejected: pay"},
		"an unusual reason":         {events(hi, finish("eos_token")), "hi"},
		"Mistral is full":           {events(hi, finish("model_length")), `too_long: the answer ended with "model_length"`},
		"Gemini's limit":            {events(hi, finish("MAX_TOKENS")), `token_limit: the answer ended with "MAX_TOKENS"`},
		"DeepSeek gave up":          {events(hi, finish("insufficient_system_resource")), `unavailable: the answer ended with "insufficient_system_resource"`},
		"a call was lost":           {events(hi, finish("tool_calls")), "unavailable: the answer ended for a tool call, and held none"},

		"no index":            {pieces(`"id":"a","function":{"name":"f","arguments":"{\"n\":"}`, `"function":{"arguments":"1}"}`), `|a f {"n":1}`},
		"no index, two calls": {pieces(`"id":"a","function":{"name":"f","arguments":"{\"n\":"}`, `"id":"b","function":{"name":"f"}`, `"id":"a","function":{"arguments":"1}"}`), `|a f {"n":1}|b f {}`},
		"no index and no id":  {pieces(`"function":{"name":"f","arguments":"{\"n\":1}"}`, `"function":{"name":"f"}`, `"function":{"arguments":"{\"n\":2}"}`), `| f {"n":1}| f {"n":2}`},
		"every index is 0": {
			pieces(`"index":0,"id":"a","function":{"name":"f","arguments":"{\"n\":"}`, `"index":0,"id":"","function":{"name":"f","arguments":"1}"}`,
				`"index":0,"id":"b","function":{"name":"g"}`, `"function":{"name":"h","arguments":"{}"}`),
			`|a f {"n":1}|b g {}| h {}`,
		},
		"interleaved":                        {pieces(`"index":0,"id":"a","function":{"name":"f"}`, `"index":1,"id":"a","function":{"name":"g"}`, `"index":0,"function":{"arguments":"{\"n\":1}"}`), `|a f {"n":1}|a g {}`},
		"an id for each piece":               {pieces(`"index":0,"id":"a","function":{"name":"f","arguments":"{"}`, `"index":0,"id":"b","function":{"arguments":"}"}`), `|a f {}`},
		"the name in pieces":                 {pieces(`"index":0,"id":"a","function":{"name":"read"}`, `"index":0,"function":{"name":"_file"}`), `|a read_file {}`},
		"the name comes late":                {pieces(`"index":0,"id":"a"`, `"index":0,"function":{"name":"f","arguments":"{}"}`), `|a f {}`},
		"the call is repeated":               {pieces(`"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}`, `"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}`), `|a f {"n":1}`},
		"a placeholder":                      {pieces(`"index":0,"id":"a","function":{"name":"f","arguments":"{}"}`, `"index":0,"function":{"arguments":"{\"n\":1}"}`), `|a f {"n":1}`},
		"arguments as an object":             {pieces(`"id":7,"function":{"name":"f","arguments":{"n":9007199254740993}}`), `|7 f {"n":9007199254740993}`},
		"a placeholder, and the name again":  {pieces(`"index":0,"id":"a","function":{"name":"f","arguments":"{}"}`, `"index":0,"function":{"name":"f","arguments":"{\"n\":1}"}`), `|a f {"n":1}`},
		"one id for two calls":               {pieces(`"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}`, `"id":"a","function":{"name":"f","arguments":"{\"n\":2}"}`), `|a f {"n":1}|a f {"n":2}`},
		"an id and the name with each piece": {pieces(`"index":0,"id":"a","function":{"name":"f"}`, `"index":0,"id":"b","function":{"name":"f","arguments":"{\"n\""}`, `"index":0,"id":"c","function":{"name":"f","arguments":":1}"}`), `|a f {"n":1}`},
		"the older form":                     {events(`"function_call":{"name":"f","arguments":"{"}`, `"function_call":{"arguments":"}"}`, finish("function_call")), `| f {}`},
		"an empty call":                      {events(hi+`,"tool_calls":[{"index":0,"function":{"name":"","arguments":""}}]`, finish("stop")), "hi"},
	})
}

func TestResponsesShapes(t *testing.T) {
	const (
		hi        = `{"type":"response.output_text.delta","delta":"hi"}`
		message   = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"hi there"}]}`
		call      = `{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`
		completed = `{"type":"response.completed"}`
	)
	checkShapes(t, mockmodel.Responses, map[string][2]string{
		"only deltas":             {events(hi, completed), "hi"},
		"only items":              {events(`{"type":"response.output_item.done","item":`+message+`}`, completed), "hi there"},
		"some deltas are lost":    {events(hi, `{"type":"response.output_item.done","item":`+message+`}`, completed), "hi there"},
		"only the last event":     {events(`{"type":"response.completed","response":{"output":[` + message + "," + call + `]}}`), "hi there|a f {}"},
		"no stream":               {`{"object":"response","status":"completed","error":null,"output":[` + message + `]}`, "hi there"},
		"the type is only a name": {"event: response.output_text.delta\ndata: {\"delta\":\"hi\"}\n\nevent: response.completed\ndata: {}", "hi"},
		"only [DONE]":             {events(hi, "[DONE]"), "hi"},
		"no end":                  {events(hi), "unavailable: the stream ended before the answer was complete"},
		"a call never finishes": {
			events(`{"type":"response.output_item.added","item":{"type":"function_call","id":"i","call_id":"a","name":"f"}}`,
				`{"type":"response.function_call_arguments.delta","item_id":"i","delta":"{\"n\":1}"}`,
				`{"type":"response.function_call_arguments.done","item_id":"i","arguments":"{\"n\":1}"}`, completed),
			`|a f {"n":1}`,
		},
		"arguments as an object": {events(`{"type":"response.output_item.done","item":{"type":"function_call","name":"f","arguments":{"n":9007199254740993}}}`, completed), `| f {"n":9007199254740993}`},
		"completed, but failed":  {events(hi, `{"type":"response.completed","response":{"status":"failed","error":{"message":"lost"}}}`), "unavailable: lost"},
		"incomplete":             {events(hi, `{"type":"response.incomplete"}`), `token_limit: the answer ended with "max_output_tokens"`},
	})
}

func TestAnthropicShapes(t *testing.T) {
	const (
		hi   = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"hi"}}`
		stop = `{"type":"message_stop"}`
	)
	checkShapes(t, mockmodel.Anthropic, map[string][2]string{
		"no names and no start":    {events(hi, stop), "hi"},
		"no empty lines":           {"event: content_block_delta\ndata: " + hi + "\nevent: message_stop\ndata: " + stop + "\n", "hi"},
		"no message_stop":          {events(hi, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`), "hi"},
		"only [DONE]":              {events(hi, "[DONE]"), "hi"},
		"no end":                   {events(hi), "unavailable: the stream ended before the answer was complete"},
		"text in the first event":  {events(`{"type":"message_start","message":{"content":[{"type":"text","text":"oh "}]}}`, hi, stop), "oh hi"},
		"text in a thinking block": {events(`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"hm"}}`, hi, stop), "hi~hm"},
		"indexes from 1, or none": {
			events(`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"f"}}`,
				`{"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"n\":"}}`, `{"type":"content_block_delta","delta":{"partial_json":"1}"}}`, stop),
			`|a f {"n":1}`,
		},
		"no stream": {
			`{"type":"message","stop_reason":"tool_use","content":[{"type":"text","text":"hi"},{"type":"tool_use","id":"a","name":"f","input":{"n":9007199254740993}}]}`,
			`hi|a f {"n":9007199254740993}`,
		},
		"arguments for nothing": {events(`{"type":"content_block_delta","index":3,"delta":{"partial_json":"{}"}}`, stop), "unavailable: the stream held a malformed event: arguments came for no tool call"},
	})
}
