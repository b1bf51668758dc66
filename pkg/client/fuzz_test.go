package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// brokenStreams serves the frames after a cursor. Each connection breaks after the next of its lengths.
type brokenStreams struct {
	frames  []string
	lengths []byte
}

func (s *brokenStreams) RoundTrip(r *http.Request) (*http.Response, error) {
	after, err := strconv.Atoi(r.Header.Get("Last-Event-Id"))
	if err != nil || after == len(s.frames) {
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, err
	}
	body := strings.Join(s.frames[after:], "")
	if len(s.lengths) > 0 {
		body, s.lengths = body[:min(int(s.lengths[0]), len(body))], s.lengths[1:]
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// Wherever streams break, each frame comes once and in order.
func FuzzEvents(f *testing.F) {
	f.Add("one|id: 7\n\ndata: x|\u2028", []byte{0, 3, 40, 52, 53, 54, 200}, false)
	f.Add("a|b|c|d|e|f|g|h|i|j|k|l", []byte{255, 255, 5, 60}, true)
	f.Fuzz(func(t *testing.T, joined string, lengths []byte, returns bool) {
		texts, server := strings.Split(string([]rune(joined)), "|"), &brokenStreams{lengths: lengths}
		for i, text := range texts {
			quoted, _ := jsonline.Marshal(text)
			data, _ := jsonline.Marshal(api.Frame{Data: quoted})
			frame := fmt.Sprintf(": idle\n\nid: %d\ndata: %s\n\n", i+1, data)
			if returns {
				frame = strings.ReplaceAll(frame, "\n", "\r\n")
			}
			server.frames = append(server.frames, frame)
		}
		synctest.Test(t, func(t *testing.T) {
			var got []string
			for frame, err := range (&client.Client{URL: "http://127.0.0.1", HTTP: &http.Client{Transport: server}}).Events(t.Context(), "agent", "mission", 0) {
				var text string
				if err := errors.Join(err, json.Unmarshal(frame.Data, &text)); err != nil {
					t.Fatal(err)
				}
				got = append(got, text)
			}
			if !slices.Equal(got, texts) {
				t.Fatalf("got %q", got)
			}
		})
	})
}
