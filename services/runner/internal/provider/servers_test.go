package provider_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/testkit/mockmodel"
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
	table, err := os.ReadFile("testdata/errors.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		if line == "\n" || line[0] == '#' {
			continue
		}
		row := strings.SplitN(strings.TrimSpace(line), " | ", 7)
		status, _ := strconv.Atoi(row[1])
		baseURL := respond(t, status, nil, row[6])
		for _, format := range mockmodel.Formats {
			got := failure(t, format, baseURL)
			if fmt.Sprint(got.Cause, got.Window, got.MostOutput) != strings.Join(row[2:5], " ") || !strings.Contains(got.Detail, row[5]) {
				t.Errorf("%s: got %+v from %s", format, *got, line)
			}
		}
	}
}

func TestBrokenResponses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		header http.Header
		body   string
		cause  provider.Cause
		detail string
	}{
		{307, http.Header{"Location": {"/elsewhere"}}, ``, provider.Rejected, "HTTP 307"},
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

func TestConnectionThatTheServerGaveUpIsNoFailure(t *testing.T) {
	t.Parallel()
	for _, format := range mockmodel.Formats {
		server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.Number == 2 {
				a.Drop()
			}
			a.Text(fmt.Sprint(r.Number, r.Header.Values("Idempotency-Key")))
		})
		client := newClient(format, server.BaseURL(format))
		stream(t, client, ask("hi"))
		if reply, _ := stream(t, client, ask("hi")); reply.GetText() != "3 []" {
			t.Errorf("%s: got %q", format, reply.GetText())
		}
	}
}
