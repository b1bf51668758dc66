package client_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// scriptedServer gives its answers in order.
type scriptedServer struct {
	answers []http.Response
	asked   []*http.Request
}

func (s *scriptedServer) RoundTrip(r *http.Request) (*http.Response, error) {
	s.asked = append(s.asked, r)
	return &s.answers[len(s.asked)-1], nil
}

func answer(status int, body string) http.Response {
	return http.Response{StatusCode: status, Header: http.Header{"Retry-After": {"3"}}, Body: io.NopCloser(strings.NewReader(body))}
}

func TestWaitOutlastsItsPollsARestartAndARateLimit(t *testing.T) {
	t.Setenv("HOUSTON_URL", "")
	t.Setenv("HOUSTON_API_KEY", "key\r\n")
	synctest.Test(t, func(t *testing.T) {
		server := &scriptedServer{answers: []http.Response{
			answer(200, `{"status": "queued"}`), answer(502, "<html>"), answer(429, `{"code": "rate_limited"}`), answer(200, `{"status": "running"}`),
			answer(200, `{"status": "failed"}`),
		}}
		c, began := client.FromEnv(), time.Now()
		c.HTTP = &http.Client{Transport: server}
		if mission, err := c.Wait(t.Context(), "a", "m"); err != nil || mission.Status != api.Failed || time.Since(began) < 3*time.Second {
			t.Errorf("got %+v and %v after %s", mission, err, time.Since(began))
		}
		if first := server.asked[0]; first.URL.String() != "http://127.0.0.1:8080/v1/agents/a/missions/m?wait=25" || first.Header.Get("Authorization") != "Bearer key" {
			t.Errorf("it asked %s with %v", first.URL, first.Header)
		}
	})
}

func TestAStartWhoseReplyBreaksOffIsSentAgainWithItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := http.Response{StatusCode: http.StatusAccepted, Body: io.NopCloser(io.MultiReader(strings.NewReader(`{"id":`), iotest.ErrReader(io.ErrUnexpectedEOF)))}
		server := &scriptedServer{answers: []http.Response{broken, answer(202, `{"id": "m"}`)}}
		c := client.Client{URL: "http://127.0.0.1", HTTP: &http.Client{Transport: server}, RetryFor: time.Minute}
		if mission, err := c.Start(t.Context(), "a", api.StartRequest{Input: "hi"}, ""); err != nil || mission.ID != "m" {
			t.Fatalf("got %+v and %v", mission, err)
		}
		if key := server.asked[0].Header.Get("Idempotency-Key"); key == "" || server.asked[1].Header.Get("Idempotency-Key") != key {
			t.Errorf("it sent %v, and then %v", server.asked[0].Header, server.asked[1].Header)
		}
	})
}
