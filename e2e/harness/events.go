package harness

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
)

// Stream is one SSE connection. It checks the form of every frame, and that ids rise.
type Stream struct {
	// Frames is all that was read, and LastID the cursor to resume from.
	Frames []api.Frame
	LastID int

	t     testing.TB
	lines *bufio.Reader
}

// Events opens a mission's stream, after a Last-Event-ID unless that is 0.
func (c *Client) Events(mission api.Mission, after int) *Stream {
	c.T.Helper()
	var headers []string
	if after != 0 {
		headers = []string{"Last-Event-ID", strconv.Itoa(after)}
	}
	response, err := c.Send(http.MethodGet, Path(mission)+"/events", "", headers...)
	if err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		c.T.Fatalf("events: got %s, %s", response.Status, response.Header.Get("Content-Type"))
	}
	return &Stream{t: c.T, lines: bufio.NewReader(response.Body), LastID: after}
}

// Next reads a frame, or returns false when the stream has closed or broken.
func (s *Stream) Next() (api.Frame, bool) {
	s.t.Helper()
	var lines []string
	for len(lines) < 3 {
		line, err := s.lines.ReadString('\n')
		if os.IsTimeout(err) {
			s.t.Fatalf("the stream stayed open, after %.1000s", JSON(s.Frames))
		} else if err != nil {
			return api.Frame{}, false
		}
		if len(lines) > 0 || (line != "\n" && line[0] != ':') {
			lines = append(lines, line)
		}
	}
	var frame api.Frame
	data, isData := strings.CutPrefix(lines[1], "data: ")
	if err := json.Unmarshal([]byte(data), &frame); err != nil || !isData || lines[0] != "id: "+strconv.Itoa(frame.Seq)+"\n" || lines[2] != "\n" {
		s.t.Fatalf("malformed frame %.300q (%v)", lines, err)
	}
	if frame.Seq <= s.LastID {
		s.t.Fatalf("id %d came after %d", frame.Seq, s.LastID)
	}
	s.Frames, s.LastID = append(s.Frames, frame), frame.Seq
	return frame, true
}

// Until reads up to the next frame of a type, and returns it.
func (s *Stream) Until(wanted api.FrameType) api.Frame {
	s.t.Helper()
	for {
		frame, ok := s.Next()
		if !ok {
			s.t.Fatalf("the stream closed with no %s frame, after %.1000s", wanted, JSON(s.Frames))
		}
		if frame.Type == wanted {
			return frame
		}
	}
}

// Rest reads until the stream closes, and returns all its frames.
func (s *Stream) Rest() []api.Frame {
	s.t.Helper()
	for ok := true; ok; {
		_, ok = s.Next()
	}
	return s.Frames
}

// Fold is the text that a client shows for the last turn in frames.
func Fold(t testing.TB, frames []api.Frame) string {
	t.Helper()
	var text strings.Builder
	for _, frame := range frames {
		var piece api.SyncData
		var err error
		switch frame.Type {
		case api.FrameUser:
			text.Reset()
		case api.FrameSync:
			text.Reset()
			err = json.Unmarshal(frame.Data, &piece)
		case api.FrameText:
			err = json.Unmarshal(frame.Data, &piece.Partial)
		}
		if err != nil {
			t.Fatal(err)
		}
		text.WriteString(piece.Partial)
	}
	return text.String()
}
