package gateway

import (
	"net/http"

	"github.com/rs/cors"
)

// preflightSeconds is the longest that Chromium keeps a preflight's answer.
const preflightSeconds = 7200

// allowOrigins lets the pages of some origins call the API. They send a key, and never a cookie.
func allowOrigins(origins []string, handler http.Handler) http.Handler {
	if len(origins) == 0 {
		return handler // The library would take none for all.
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete},
		// Each protocol's clients add headers of their own, and the origin is trusted already.
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Retry-After", "Content-Disposition", "WWW-Authenticate"},
		MaxAge:         preflightSeconds,
	}).Handler(handler)
}
