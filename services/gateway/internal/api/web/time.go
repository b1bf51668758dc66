package web

import (
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/text/instant"
)

// TimeOf reads a field that holds a time. An empty one is the zero time.
func TimeOf(field, text string) (time.Time, error) {
	if strings.TrimSpace(text) == "" {
		return time.Time{}, nil
	}
	at, err := instant.Parse(text)
	if err != nil {
		return at, refusal.Invalid("invalid '%s': %v", field, err)
	}
	return at, nil
}
