package jsonline_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/houston/houston/internal/text/jsonline"
)

// largestWrite keeps what it is given, and the size of the largest part.
type largestWrite struct {
	bytes.Buffer
	largest int
}

func (w *largestWrite) Write(part []byte) (int, error) {
	w.largest = max(w.largest, len(part))
	return w.Buffer.Write(part)
}

func TestALongTextIsSentInPiecesAndReadsTheSame(t *testing.T) {
	// Its period is odd, so that pieces end all over it.
	long := strings.Repeat("\x01\"<😀\u2028\u0085\x80\x80\x80\x80\\é", 14_000)
	type part struct{ Before, Text string }
	value := map[string]any{"kept": 1, "raw": json.RawMessage(`[1.10]`), "none": (*part)(nil), "parts": []*part{{"a", "b"}, {"c", long}}, "text": "x" + long}
	line, err := jsonline.Prepare(value)
	if err != nil || line.IsWhole() || len(line.Short) > 1000 {
		t.Fatalf("%d bytes were encoded at once: %v", len(line.Short), err)
	}
	whole, _ := jsonline.Marshal(value)
	// As an MCP result has it.
	outer, _ := jsonline.Marshal([]any{line.Text(), json.RawMessage(line.Short)})
	wholeOuter, _ := jsonline.Marshal([]any{string(whole), json.RawMessage(whole)})
	for want, line := range map[string]jsonline.Line{string(whole): line, string(wholeOuter): line.Within(outer)} {
		var sent largestWrite
		if err := line.Send(&sent); err != nil || sent.String() != want || sent.largest > 448<<10 {
			t.Errorf("sent %d bytes for %d, up to %d at once: %v", sent.Len(), len(want), sent.largest, err)
		}
	}
}
