package mcptools

import (
	"bytes"
	"encoding/json"
	"slices"
)

// lineWriter passes on each line that is written to it, without its ending. Of a vast line it
// keeps the beginning, and an end that can hold a message.
type lineWriter struct {
	take func(line []byte)
	line []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if w.line = append(w.line, piece...); len(w.line) > 2*maxMessage {
			// No JSON holds a NUL, so the two ends cannot pass for a whole.
			w.line = slices.Replace(w.line, noiseKept, len(w.line)-maxMessage-len("\r\n"), 0)
		}
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	// A server that ends no message with a newline is waiting for the next request.
	if bytes.HasSuffix(w.line, []byte("}")) && w.line[0] == '{' && len(w.line) <= noiseKept && json.Valid(w.line) {
		w.flush()
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	w.take(bytes.TrimPrefix(bytes.TrimRight(w.line, "\r\n"), []byte("\uFEFF")))
	w.line = nil
}
