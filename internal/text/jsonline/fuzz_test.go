package jsonline_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/houston/houston/internal/text/jsonline"
)

// A text is repeated up to a size in KiB, to reach the lengths at which it is split or set aside.
func FuzzEncode(f *testing.F) {
	f.Add("a\u2028\u0085<\x00\"é", uint16(0))
	f.Add("é\n😀", uint16(300))
	f.Add("\xf0\x9f\x98", uint16(260))
	f.Fuzz(func(t *testing.T, text string, size uint16) {
		text = strings.Repeat(text, 1+int(size%320)<<10/max(len(text), 1))
		line, _ := jsonline.Marshal(text)
		var read string
		if err := json.Unmarshal(line, &read); err != nil || read != string([]rune(text)) || !utf8.Valid(line) || bytes.ContainsAny(line, "\n\r\v\f\u0085\u2028\u2029") {
			t.Fatalf("%.200q is not the text on one line: %v", line, err)
		}
		var sent bytes.Buffer
		if prepared, _ := jsonline.Prepare(text); prepared.Send(&sent) != nil || !bytes.Equal(sent.Bytes(), line) {
			t.Fatalf("in pieces it has %d bytes, and whole %d", sent.Len(), len(line))
		}
		pieces := jsonline.Split(text)
		for _, piece := range pieces {
			if encoded, _ := json.Marshal(piece); len(jsonline.Escape(encoded)) > jsonline.MaxText+2 || utf8.ValidString(text) && !utf8.ValidString(piece) {
				t.Fatalf("a piece has %d bytes, or half of a character", len(encoded))
			}
		}
		if strings.Join(pieces, "") != text {
			t.Fatal("the pieces are not the text")
		}
	})
}
