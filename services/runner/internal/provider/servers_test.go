package provider_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/mockmodel"
	"github.com/houston/houston/services/runner/internal/provider"
)

// respond starts a server that gives one fixed response, for shapes that the mock model does not make.
func respond(t *testing.T, status int, header http.Header, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for name := range header {
			w.Header().Set(name, header.Get(name))
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func failure(t *testing.T, format, baseURL string) *provider.Error {
	t.Helper()
	_, err := newClient(format, baseURL).Stream(t.Context(), ask("hi"), &sink{})
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok {
		t.Fatalf("%s: got %v, want a provider's error", format, err)
	}
	return failure
}

func TestErrorsAsServersWriteThem(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		header http.Header
		body   string
		cause  provider.Cause
		detail string
	}{
		{429, nil, `{"error":{"code":"insufficient_quota","message":"pay"}}`, provider.Rejected, "HTTP 429: pay"},
		{400, nil, `{"error":{"code":"context_length_exceeded","message":"long"}}`, provider.ContextTooLong, "long"},
		{400, nil, `{"object":"error","code":400,"message":"maximum context length is 8"}`, provider.ContextTooLong, "is 8"},
		{404, nil, `{"error":"model not found"}`, provider.NotFound, "model not found"},
		{400, nil, `{"error":{"code":"invalid_prompt","message":"flagged"}}`, provider.Refusal, "flagged"},
		{502, nil, `<html>nginx</html>`, provider.Transient, "HTTP 502: Bad Gateway"},
		{307, http.Header{"Location": {"/elsewhere"}}, ``, provider.Rejected, "HTTP 307"},
		{200, nil, `<html>a home page</html>`, provider.Rejected, "check its baseUrl"},
		{200, nil, "event: error\ndata: {\"error\":{\"type\":\"overloaded_error\",\"message\":\"busy\"}}\n\n", provider.Transient, "busy"},
		{200, nil, "event: message_start\ndata: {\"cut\n\n", provider.Transient, "malformed event"},
	} {
		baseURL := respond(t, c.status, c.header, c.body)
		for _, format := range mockmodel.Formats {
			if got := failure(t, format, baseURL); got.Cause != c.cause || !strings.Contains(got.Detail, c.detail) {
				t.Errorf("%s, %d %s: got %+v", format, c.status, c.body, *got)
			}
		}
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	asked := func(header http.Header) *time.Duration {
		return failure(t, mockmodel.Chat, respond(t, http.StatusTooManyRequests, header, "")).RetryAfter
	}
	for want, header := range map[time.Duration]http.Header{
		7 * time.Second:        {"Retry-After": {"7"}},
		250 * time.Millisecond: {"Retry-After": {"1"}, "Retry-After-Ms": {"250"}},
		48 * time.Hour:         {"Retry-After": {time.Now().Add(48 * time.Hour).UTC().Format(http.TimeFormat)}},
	} {
		if got := asked(header); got == nil || *got > want || *got < want-want/100 {
			t.Errorf("%v: got %v, want %s", header, got, want)
		}
	}
	if got := asked(http.Header{"Retry-After": {"soon"}}); got != nil {
		t.Errorf("got %s from a header that makes no sense", got)
	}
}

func TestChatServersDiffer(t *testing.T) {
	t.Parallel()
	var body strings.Builder
	for _, delta := range []string{
		`{"role":"assistant","content":null,"reasoning_content":"one "}`,
		`{"role":"assistant","reasoning_content":"two","reasoning":"two"}`,
		`{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"n\":"},"extra":{"signature":"s","big":9007199254740993}}]}`,
		`{"tool_calls":[{"index":0,"id":"","function":{"name":"f","arguments":"1}"}}]}`,
		`{"tool_calls":[{"index":0,"id":"b","function":{"name":"g"}}]}`,
		`{"tool_calls":[{"function":{"name":"h","arguments":"{}"}}]}`,
	} {
		body.WriteString(`data: {"choices":[{"delta":` + delta + "}]}\r\n\r\n: keep-alive\r\n\r\n")
	}
	body.WriteString(`data: {"choices":[{"finish_reason":"stop"}]}` + "\r\n\r\n")

	reply, streamed := stream(t, newClient(mockmodel.Chat, respond(t, http.StatusOK, nil, body.String())), ask("hi"))
	got := calls(reply)
	if len(got) != 3 || streamed != (sink{thinking: "one two"}) {
		t.Fatalf("got calls %v and streamed %+v", got, streamed)
	}
	want := []mockmodel.ToolCall{{ID: "a", Name: "f", Args: `{"n":1}`}, {ID: "b", Name: "g", Args: "{}"}, {Name: "h", Args: "{}"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got calls %v", got)
	}
	for _, kept := range []string{`"extra":{"big":9007199254740993,"signature":"s"}`, `"reasoning_content":"one two"`, `"role":"assistant"`} {
		if !strings.Contains(string(reply.GetBlocks()), kept) {
			t.Errorf("blocks lack %s: %s", kept, reply.GetBlocks())
		}
	}
}
