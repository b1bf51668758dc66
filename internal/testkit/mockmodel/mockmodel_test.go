package mockmodel

import (
	"encoding/base64"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/houston/houston/internal/testkit/samples"
)

// What the server streams is tested through the SDKs, with the providers. This is what it refuses.
func TestStrictness(t *testing.T) {
	t.Parallel()
	const user = `{"role":"user","content":"hi"}`
	for format, wire := range map[string]struct{ path, open, call, result, signed, image string }{
		Anthropic: {
			path: "/v1/messages", open: `{"model":"m","stream":true,"max_tokens":9,"system":"Be brief.","messages":[`,
			call:   `{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"f","input":{}}]}`,
			result: `{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1"}]}`,
			signed: `{"role":"assistant","content":[{"type":"thinking","thinking":"hmm","signature":"SIG","mock_extra":"kept"},{"type":"text","text":"ok"}]}`,
			image:  `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"DATA"}}`,
		},
		Responses: {
			path: "/responses", open: `{"model":"m","stream":true,"store":false,"instructions":"Be brief.","input":[`,
			call:   `{"type":"function_call","call_id":"c1","name":"f","arguments":"{}"}`,
			result: `{"type":"function_call_output","call_id":"c1","output":""}`,
			signed: `{"type":"reasoning","summary":[{"text":"hmm"}],"encrypted_content":"SIG","mock_extra":"kept"},{"role":"assistant","content":"ok"}`,
			image:  `{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,DATA"}`,
		},
		Chat: {
			path: "/chat/completions", open: `{"model":"m","stream":true,"messages":[{"role":"system","content":"Be brief."},`,
			call:   `{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"f","arguments":"{}"}}]}`,
			result: `{"role":"tool","tool_call_id":"c1","content":""}`,
			signed: `{"role":"assistant","content":"ok","reasoning_details":[{"text":"hmm","signature":"SIG","mock_extra":"kept"}]}`,
			image:  `{"type":"image_url","image_url":{"url":"data:image/png;base64,DATA"}}`,
		},
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			server := Start(t, func(_ *Request, a *Answer) { a.Thinking("h", "mm"); a.Text("ok") })
			request := func(messages ...string) string { return wire.open + strings.Join(messages, ",") + "]}" }
			post := func(body string) (int, string) {
				response, err := http.Post(server.BaseURL(format)+wire.path, "application/json", strings.NewReader(body))
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				text, err := io.ReadAll(response.Body)
				if err != nil {
					t.Fatal(err)
				}
				return response.StatusCode, string(text)
			}
			_, stream := post(request(user))
			followUp := request(user, strings.Replace(wire.signed, "SIG", regexp.MustCompile(`[0-9a-f]{64}`).FindString(stream), 1), user)

			showing := func(image []byte) string {
				part := strings.Replace(wire.image, "DATA", base64.StdEncoding.EncodeToString(image), 1)
				return request(`{"role":"user","content":[{"type":"text","text":"see"},` + part + `]}`)
			}
			image := samples.PNG(2, 2)

			otherPrefix, afterResult := "", "cannot follow"
			if format == Anthropic {
				otherPrefix, afterResult = "signed thinking", ""
			}
			for name, c := range map[string]struct{ body, refusal string }{
				"user after a result":   {request(user, wire.call, wire.result, user), afterResult},
				"call with a bad name":  {request(user, strings.Replace(wire.call, `"f"`, `"f.g"`, 1), wire.result), "plain name"},
				"image":                 {showing(image), ""},
				"image of another type": {strings.Replace(showing(image), "/png", "/jpeg", 1), "does not match"},
				"image in another form": {strings.Replace(showing(image), `image`, `picture_image`, 1), "is unknown"},
				"damaged image":         {showing(image[:45]), "could not process"},
				"vast image":            {showing(samples.PNG(8001, 1)), "too large"},
				"intact thinking":       {followUp, ""},
				"answered call":         {request(user, wire.call, wire.result), ""},
				"empty text":            {request(`{"role":"user","content":" "}`), "must not be empty"},
				"call without result":   {request(user, wire.call, user), "has no result"},
				"result without call":   {request(user, wire.result), "follows no call"},
				"two results":           {request(user, wire.call, wire.result, wire.result), "follows no call"},
				"altered thinking":      {strings.Replace(followUp, "hmm", "hm", 1), "signed thinking"},
				"unknown field lost":    {strings.Replace(followUp, `,"mock_extra":"kept"`, "", 1), "signed thinking"},
				"changed instructions":  {strings.Replace(followUp, "brief", "long", 1), otherPrefix},
				"changed message":       {strings.Replace(followUp, `"hi"`, `"ho"`, 1), otherPrefix},
				"added tool":            {strings.Replace(followUp, "{", `{"tools":[{"name":"f"}],`, 1), otherPrefix},
			} {
				want := http.StatusBadRequest
				if c.refusal == "" {
					want = http.StatusOK
				}
				if status, text := post(c.body); status != want || !strings.Contains(text, c.refusal) {
					t.Errorf("%s: got %d %s, want %d %s", name, status, text, want, c.refusal)
				}
			}
		})
	}
}
