// Package jsonline encodes JSON for readers that take it a line at a time. They differ in where a
// line ends, and in how long one may be.
package jsonline

import (
	"bytes"
	"encoding/json"
	"io"
	"unicode/utf8"
)

// Marshal encodes a value as one line, without the newline.
func Marshal[T any](value T) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // So that raw JSON, such as a request's id, stays as it was written.
	err := encoder.Encode(value)
	return Escape(bytes.TrimSuffix(line.Bytes(), []byte("\n"))), err
}

// lineEnds are those outside ASCII, at which Python's splitlines and others split. JSON itself
// has the rest escaped, since they are control characters.
var lineEnds = map[string]string{"\u0085": `\u0085`, "\u2028": `\u2028`, "\u2029": `\u2029`}

// Escape makes compact JSON one line of UTF-8 to every reader. It works on the encoding, so that
// it reaches raw JSON too, which an encoder copies as it is.
func Escape(encoded []byte) []byte {
	if !utf8.Valid(encoded) {
		encoded = bytes.ToValidUTF8(encoded, []byte("\uFFFD"))
	}
	for end, escaped := range lineEnds {
		if bytes.Contains(encoded, []byte(end)) {
			encoded = bytes.ReplaceAll(encoded, []byte(end), []byte(escaped))
		}
	}
	return encoded
}

// Writer escapes for an encoder that writes whole lines, as slog's does.
type Writer struct{ To io.Writer }

func (w Writer) Write(line []byte) (int, error) {
	if _, err := w.To.Write(Escape(line)); err != nil {
		return 0, err
	}
	return len(line), nil
}
