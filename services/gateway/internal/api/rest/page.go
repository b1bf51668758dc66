package rest

import (
	"iter"
	"net/http"

	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// writePage writes one item at a time, since 200 large ones would not fit in memory.
// Opening is the reply's JSON up to their array.
func writePage[T any](w http.ResponseWriter, opening string, items iter.Seq2[T, error], nextCursor string) {
	w.Header().Set("Content-Type", "application/json")
	write := func(text string) {
		web.ExtendDeadline(w)
		_, _ = w.Write([]byte(text))
	}
	write(opening + "[")
	separator := ""
	for item, err := range items {
		encoded, encodeErr := jsonline.Prepare(item)
		if err != nil || encodeErr != nil {
			// Too late for a status: break the connection, so that a part is not taken for the whole.
			panic(http.ErrAbortHandler)
		}
		write(separator)
		if separator = ","; encoded.Send(w) != nil {
			return // A client that has gone is no error of ours.
		}
	}
	if write("]"); nextCursor != "" {
		write(`,"nextCursor":"` + nextCursor + `"`)
	}
	write("}\n")
}
