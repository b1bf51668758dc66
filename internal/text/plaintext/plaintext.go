// Package plaintext turns text as people save it into UTF-8. A byte-order mark says UTF-8 or UTF-16
// and is dropped. Without one, the bytes stay as they are.
package plaintext

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode decodes a whole text.
func Decode(saved []byte) []byte {
	text, _, _ := transform.Bytes(decoder(), saved) // Bad UTF-16 becomes U+FFFD, not an error.
	return text
}

// ReadFile reads and decodes a file.
func ReadFile(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	return Decode(saved), err
}

// NewReader decodes what it reads.
func NewReader(saved io.Reader) io.Reader { return transform.NewReader(saved, decoder()) }

// NewWriter decodes what is written, as it comes. Close passes on an unfinished character.
func NewWriter(text io.Writer) io.WriteCloser {
	return transform.NewWriter(text, &prompt{Transformer: decoder()})
}

// prompt keeps a live stream's first token from waiting: the decoder holds back three bytes to look
// for a mark, even where the first is ASCII.
type prompt struct {
	transform.Transformer
	begun bool
}

func (p *prompt) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const lowestMark = 0xEF
	if !p.begun && len(src) > 0 {
		p.begun, atEOF = true, atEOF || src[0] < lowestMark
	}
	return p.Transformer.Transform(dst, src, atEOF)
}
