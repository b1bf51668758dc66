package jsonline

import "unicode/utf8"

const (
	// MaxLine bounds the JSON of an event, in bytes. With SSE's own lines the event is then under
	// 64,000, and so under the 64 KiB that Go's bufio.Scanner and Python's asyncio take by default.
	MaxLine = 63_900
	// MaxText bounds the encoded text of an event. The rest of the line is for what goes around it.
	MaxText = 58_000
)

// Split cuts a text between characters, into pieces that each encode to at most [MaxText] bytes.
// An empty text is one empty piece.
func Split(text string) (pieces []string) {
	start, size := 0, 0
	for offset, r := range text {
		if size += encodedSize(r); size > MaxText {
			pieces, start, size = append(pieces, text[start:offset]), offset, encodedSize(r)
		}
	}
	return append(pieces, text[start:])
}

// encodedSize is the most that a character takes in a JSON string, with or without HTML's escapes.
func encodedSize(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
		return len(`\n`)
	case r < ' ', r == '<', r == '>', r == '&', r == '\u0085', r == '\u2028', r == '\u2029', r == utf8.RuneError:
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}
