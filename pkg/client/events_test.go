package client_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/pkg/client"
)

// slowLink sends a stream's pieces half a minute apart.
type slowLink struct {
	pieces []string
	dialed bool
}

func (l *slowLink) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.dialed {
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
	}
	l.dialed = true
	body, sent := io.Pipe()
	go func() {
		defer sent.Close()
		for _, piece := range l.pieces {
			if time.Sleep(30 * time.Second); r.Context().Err() == nil {
				_, _ = io.WriteString(sent, piece)
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestLongFrameOnASlowLinkIsNotTakenForSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result := strings.Repeat("x", 1<<20)
		link := &slowLink{pieces: []string{"id: 1\n" + `data: {"type":"done","seq":1,"mission":{"result":"`, result, `"}}` + "\n\n"}}
		c := client.Client{URL: "http://127.0.0.1", HTTP: &http.Client{Transport: link}}
		var got string
		for frame, err := range c.Events(t.Context(), "agent", "mission", 0) {
			if err != nil {
				t.Fatal(err)
			}
			got = frame.Mission.Result
		}
		if got != result {
			t.Errorf("got %d bytes, want %d", len(got), len(result))
		}
	})
}

// crowdedServer gives a cursor and hangs up, refuses the next two requests, and then gives a frame.
type crowdedServer struct{ asked []string }

func (s *crowdedServer) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := http.StatusTooManyRequests, `{"error": "slow down", "code": "rate_limited"}`
	switch s.asked = append(s.asked, r.Header.Get("Last-Event-ID")); len(s.asked) {
	case 1:
		status, body = http.StatusOK, "id: a\n\n"
	case 4:
		status, body = http.StatusOK, "id: b\ndata: {}\n\n"
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestAFeedOutlastsARateLimitAsItResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &crowdedServer{}
		c := client.Client{URL: "http://127.0.0.1", HTTP: &http.Client{Transport: server}, RetryFor: time.Minute}
		var got []string
		for event, err := range c.Feed(t.Context(), "", client.ListOptions{}) {
			if got = append(got, event.ID); err != nil && len(got) == 1 {
				t.Fatal(err)
			}
		}
		// The server refuses all later requests, until the client has no more patience.
		if asked := strings.Join(server.asked[:5], ","); asked != ",a,a,a,b" || strings.Join(got, ",") != "b," {
			t.Errorf("it asked after %q, and got %q", asked, got)
		}
	})
}
