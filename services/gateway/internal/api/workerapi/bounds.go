package workerapi

import (
	"net/http"
	"strings"

	"github.com/houston/houston/internal/domain/refusal"
)

// maxObjects bounds the JSON objects of a request, since an empty one decodes to fifty times its size.
const maxObjects = 100_000

func checkShape(r *http.Request, body []byte) error {
	if !strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "application/json") {
		return refusal.Invalid("send JSON, with the header 'Content-Type: application/json'")
	}
	objects, quoted := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '{' && !quoted:
			if objects++; objects > maxObjects {
				return refusal.Invalid("the request has over %d objects: send fewer entries at a time", maxObjects)
			}
		}
	}
	return nil
}
