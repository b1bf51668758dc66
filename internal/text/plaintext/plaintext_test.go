package plaintext_test

import (
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/houston/houston/internal/text/plaintext"
)

func TestMarkedTextIsTheSameAsClean(t *testing.T) {
	const clean = "total 5 é😀\r\n"
	little, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+clean)))
	big, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune("\uFEFF"+clean)))
	for saved, want := range map[string]string{
		clean: clean, "\uFEFF" + clean: clean, string(little): clean, string(big): clean,
		"": "", "\xff\xfe": "", "\xff": "\xff", "caf\xe9": "caf\xe9", "\xff\xfea\x00b": "a\uFFFD",
	} {
		var written strings.Builder
		writer := plaintext.NewWriter(&written)
		for i := range len(saved) {
			_, _ = writer.Write([]byte{saved[i]})
		}
		_ = writer.Close()
		read, _ := io.ReadAll(plaintext.NewReader(strings.NewReader(saved)))
		if whole := plaintext.Decode([]byte(saved)); string(whole) != want || string(read) != want || written.String() != want {
			t.Errorf("%q gives %q whole, %q read and %q written, want %q", saved, whole, read, &written, want)
		}
	}
}

func TestFirstCharacterDoesNotWait(t *testing.T) {
	var written strings.Builder
	if _, err := plaintext.NewWriter(&written).Write([]byte("a")); err != nil || written.String() != "a" {
		t.Errorf("got %q, %v", &written, err)
	}
}
