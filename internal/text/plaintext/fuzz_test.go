package plaintext_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"unicode/utf16"

	"github.com/houston/houston/internal/text/plaintext"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"plain", "\ufeffé😀", "\xff\xfea\x00\x3d\xd8", "\xef\xbb", "é\xff"} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, saved []byte, piece uint8) {
		var streamed bytes.Buffer
		writer := plaintext.NewWriter(&streamed)
		for chunk := range slices.Chunk(saved, 1+int(piece%8)) {
			_, _ = writer.Write(chunk) // Close tells.
		}
		if err := writer.Close(); err != nil || !bytes.Equal(streamed.Bytes(), plaintext.Decode(saved)) {
			t.Fatalf("in pieces it is %q, %v, and whole %q", streamed.Bytes(), err, plaintext.Decode(saved))
		}
		text := bytes.Runes(saved)
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			wide, _ := binary.Append(nil, order, utf16.Encode(append([]rune{0xFEFF}, text...)))
			if got := plaintext.Decode(wide); string(got) != string(text) {
				t.Fatalf("from UTF-16 it is %q", got)
			}
		}
	})
}
