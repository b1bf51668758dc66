package provider_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
)

// collected is an answer that keeps its events.
type collected []string

func (c *collected) Add(_ string, data []byte) (bool, error) {
	*c = append(*c, string(data))
	return false, nil
}

func (c *collected) Stopped() bool                   { return false }
func (c *collected) Begun() bool                     { return len(*c) > 0 }
func (c *collected) Reply() (*eventsv1.Reply, error) { return &eventsv1.Reply{}, nil }

func collect(body io.Reader) (events collected, err error) {
	_, err = provider.ReadAnswer(io.NopCloser(body), &events)
	return events, err
}

// How a response is cut into packets changes nothing.
func FuzzReadAnswer(f *testing.F) {
	for _, seed := range []string{
		"\ufeff data: {\"a\":1}\r\n\r\nevent: ping\ndata: {}\n\ndata: [DONE]", "data: {\"a\":\ndata: 1}\n\ndata: {\"error\":\"no\"}\n\n", `{"a":1}`, "<html>", "error: x\n", "data: {}\n{\"message\":\"cut\"}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		whole, wholeErr := collect(bytes.NewReader(body))
		if cut, err := collect(iotest.OneByteReader(bytes.NewReader(body))); !slices.Equal(cut, whole) || fmt.Sprint(err) != fmt.Sprint(wholeErr) {
			t.Fatalf("byte by byte it is %q, %v, and whole %q, %v", cut, err, whole, wholeErr)
		} else if err == nil && len(whole) == 0 {
			t.Fatal("a response with no event is an answer")
		}
	})
}

// Each event comes once, however a server frames it, and a stream that breaks before its end is no answer.
func FuzzFraming(f *testing.F) {
	framings := []string{"data: %s\n\n", "data:%s\r\n\r\n", "data: %s\n", "event: delta\ndata: %s\n\n", ": alive\n\nid: 1\ndata: %s\n\n", "event: delta\ndata: %s\n"}
	f.Add("one|\"error\"|\n\ndata: [DONE]", uint8(2), uint16(30))
	f.Add("a|b|c|d", uint8(5), uint16(9999))
	f.Fuzz(func(t *testing.T, joined string, chosen uint8, length uint16) {
		var body strings.Builder
		var sent collected
		for text := range strings.SplitSeq(joined, "|") {
			event, _ := json.Marshal(map[string]string{"text": text})
			sent = append(sent, string(event))
			fmt.Fprintf(&body, framings[int(chosen)%len(framings)], event)
		}
		if got, err := collect(strings.NewReader(body.String() + "data: [DONE]\n\n")); err != nil || !slices.Equal(got, sent) {
			t.Fatalf("%q gives %q, %v", body.String(), got, err)
		} else if _, err := collect(strings.NewReader(body.String()[:min(int(length), body.Len())])); err == nil {
			t.Fatalf("the first %d bytes of %q are an answer", length, body.String())
		}
	})
}
